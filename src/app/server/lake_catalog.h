#pragma once

#include <optional>

#include "app/server/options.h"
#include "tables/catalog/rest_server/served_lake.h"

namespace podium::server {

/// The lake's catalog, for other engines. Nothing if it is a REST catalog itself, which they can
/// ask directly, or if a server that only reads finds no lake yet. An environment's is read-only.
Result<std::optional<catalog::ServedLake>> OpenServedLake(const operations::Session& session,
                                                          const Options& options);

}  // namespace podium::server
