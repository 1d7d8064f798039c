#pragma once

#include <map>
#include <string_view>

#include "tables/iceberg/data_file.h"

namespace podium::lake {

/// Turns what DuckDB reports of a top-level primitive column, all of it text, into Iceberg's
/// counts and bounds. Whatever is in doubt is left out: a missing bound only costs a read.
void RecordColumnStats(const iceberg::Field& field,
                       std::map<std::string_view, std::string_view> reported,
                       iceberg::DataFile& file);

}  // namespace podium::lake
