#pragma once

#include <string>

#include "base/result.h"
#include "inputs/streams/source.h"
#include "project/project.h"

namespace podium::bronze {

/// Where the collector logs a bronze table's records.
std::string LogFolder(const project::Settings& settings, const project::TableName& table);

/// An error if records were collected for a table that has since been renamed or removed.
Result<void> CheckEachLogHasATable(const project::Project& project);

}  // namespace podium::bronze
