#pragma once

// Podium's position delete files are ordinary Parquet. Just before the footer, where no other
// reader looks, they hold the same rows again as bitmaps, which take no query to read.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tables/lake/read/row_set.h"

namespace podium::lake {

/// Rows by the path of their data file.
using RowsByPath = std::map<std::string, RowSet>;

/// `deleted` has at least one row. `compression` is `zstd` or `snappy`.
std::string EncodeDeleteFile(const RowsByPath& deleted, std::string_view compression);

/// Nothing if the file has no bitmaps, as another engine's or an earlier release's does not.
std::optional<RowsByPath> DecodeDeleteBitmaps(std::string_view file);

}  // namespace podium::lake
