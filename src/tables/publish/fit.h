#pragma once

// Delta's and Hudi's readers find a file's columns by name, and Hudi's find the file by its place
// and know no deletes. A file that they would misread must be written again before it is shown.

#include <cstdint>

#include "base/result.h"
#include "tables/lake/lake.h"

namespace podium::formats {

/// The files that do not fit the formats that the table is published in. Podium's own files up to
/// `fitting_sequence_number` are known to have the right columns, and are not opened.
Result<lake::Slices> FindMisfits(const lake::Table& table, int64_t fitting_sequence_number);

/// Commits their rows in new files. Nothing downstream sees a change.
Result<void> Rewrite(lake::Lake& lake, const lake::Table& table, const lake::Slices& misfits);

}  // namespace podium::formats
