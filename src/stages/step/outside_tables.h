#pragma once

// The outside tables that a query names, as `iceberg_scan('…')`, `delta_scan('…')` or
// `hudi_scan('…')`. A relative path starts at the project's folder.

#include <string>

#include "base/result.h"
#include "project/project.h"
#include "tables/lake/lake.h"

namespace podium::step {

/// From the text alone, so it may say yes wrongly.
bool MayNameOutsideTables(const std::string& query);

/// Makes those calls give the tables' current rows in the engine's later statements.
Result<void> ExposeOutsideTables(const project::Settings& settings, lake::Lake& lake,
                                 const std::string& query);

/// Changes whenever their rows may have; empty if the query names none.
Result<std::string> VersionOfOutsideTables(const project::Settings& settings, lake::Lake& lake,
                                           const std::string& query);

}  // namespace podium::step
