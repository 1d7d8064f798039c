#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "tables/lake/deletes/delete_file.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// Whether it is a Parquet file of positions, and not a deletion vector or equality deletes.
bool IsPositionDeleteFile(const iceberg::DataFile& file);

/// The rows that each of `files` names, in the same order; null for those of other kinds.
/// The process remembers Podium's own, so the caller checks them for damage.
Result<std::vector<std::shared_ptr<const RowsByPath>>> ReadPositionDeletes(
    Services services, const std::vector<iceberg::DataFile>& files);

}  // namespace podium::lake
