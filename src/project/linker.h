#pragma once

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::project {

/// Parses the project's SQL, checks every reference from one table to another, and fills in the
/// inputs and the graph.
Result<void> LinkTables(Project& project, sql::Engine& engine);

/// Sets each table's `retain_by`. A table with `retain` must have one, and no model may read a
/// bronze table that has.
Result<void> LinkRetention(Project& project);

// For `LinkTables`.

/// Checks a group whose tables exist: its source holds events, no model takes its tables' names,
/// and each of its expressions depends on one row alone.
Result<void> CheckFeatures(sql::Engine& engine, const Project& project, const FeatureSpec& spec);

/// Only the realtime table's staged rows can be checked. The checks' `inputs` are known.
Result<void> CheckFeatureChecks(const FeatureSpec& spec);

}  // namespace podium::project
