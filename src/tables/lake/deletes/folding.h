#pragma once

#include <set>
#include <string>

#include "base/result.h"
#include "tables/lake/table.h"
#include "tables/lake/write/staged_files.h"

namespace podium::lake {

/// Paths of position delete files, whose rows are to be written again with others.
using FoldedFiles = std::set<std::string>;

/// The smaller delete files of each partition that `deleted` would give too many. They fold in
/// tiers, so that a small commit does not write a partition's many old deletes again.
Result<FoldedFiles> CrowdedDeleteFiles(const Table& table, const Slices& deleted);

/// The delete files that name a data file which has left the table, or which `change` removes.
Result<FoldedFiles> OutdatedDeleteFiles(const Table& table, const iceberg::TableChange& change);

/// Makes `change` delete the rows of `deleted`, and replace the `folded` files, with one new file
/// for each partition. The data files that it removes need none.
Result<void> WritePositionDeletes(const Table& table, const Slices& deleted,
                                  const FoldedFiles& folded, StagedFiles& files,
                                  iceberg::TableChange& change);

}  // namespace podium::lake
