#pragma once

#include <vector>

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

Result<void> CheckColumnName(const std::string& name, const Place& place);

/// Reads a silver table's `columns`.
Result<std::vector<ColumnSpec>> ParseColumns(const Yaml& columns);

}  // namespace podium::project
