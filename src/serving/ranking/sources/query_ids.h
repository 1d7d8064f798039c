#pragma once

// `{from: SELECT}` reads the lake, which requests and replicas never do. So whoever fills a store
// runs the query, and leaves its ids there.

#include "serving/store/store.h"
#include "stages/step/context.h"

namespace podium::serving {

/// Runs those of the project's queries whose tables have changed since the store got their ids.
/// One that fails keeps its earlier ids, and the others go on.
Result<void> PublishQueryIds(const step::Context& context, Store& store);

/// For a store of the past, which must not see today's rows: each of the ranking's queries gives no
/// ids. False if it has no query.
Result<bool> WithholdQueryIds(const project::RankingSpec& spec, Store& store);

/// The spaces that hold the ids of the project's queries.
std::vector<std::string> QuerySpaces(const project::Project& project);

}  // namespace podium::serving
