#pragma once

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::project {

/// Parses the project's SQL, checks every reference from one table to another, and fills in the
/// inputs and the graph.
Result<void> LinkTables(Project& project, sql::Engine& engine);

}  // namespace podium::project
