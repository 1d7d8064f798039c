#pragma once

// Aggregates and rankings read a copied column as it is stored. Where that is text, as for an
// INTERVAL or an enum, comparing it could give a wrong result, so that is refused. So is `min` or
// `max` of an expression of such a type.

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::operations {

/// The engine must know the tables that the group or the ranking's groups copy from, at any remove.
Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::FeatureSpec& group);
Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::RankingSpec& ranking);

}  // namespace podium::operations
