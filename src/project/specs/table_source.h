#pragma once

#include <string_view>

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// A bronze table's `table`: a location, or `{location, format, deletes}`.
Result<TableSource> ParseTableSource(const Yaml& value);

/// The format that `iceberg_scan`, `delta_scan` or `hudi_scan` reads; empty for other functions.
std::string_view FormatScannedBy(std::string_view function);

}  // namespace podium::project
