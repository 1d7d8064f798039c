#pragma once

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::project {

/// Checks a group whose tables exist: its source holds events, no model takes its tables' names,
/// and each of its expressions depends on one row alone.
Result<void> CheckFeatures(sql::Engine& engine, const Project& project, const FeatureSpec& spec);

/// Only the realtime table's staged rows can be checked. The checks' `inputs` are known.
Result<void> CheckFeatureChecks(const FeatureSpec& spec);

}  // namespace podium::project
