#pragma once

#include <string>

#include "base/result.h"
#include "project/project.h"

namespace podium::project {

/// The column by which `retain` tells a row's age; empty if the table has none.
std::string RetainedColumn(const Project& project, const TableName& name);

/// Whether each table with `retain` has such a column, and no model reads a bronze one.
Result<void> LinkRetention(Project& project);

}  // namespace podium::project
