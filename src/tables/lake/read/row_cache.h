#pragma once

// Parquet gives a row only by decoding its whole row group. So the first statement that reads a few
// scattered rows of a large data file copies the stretches that hold them into the index folder, in
// a form that gives single rows. Data files never change, so a copy is true whoever commits. One
// that is missing or damaged is made again. Only a lake that has an index folder uses any of this.

#include "base/result.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// The rows of `slices`, from the cache where that is cheaper. The cache is not touched until a
/// statement reads the relation, which lasts as long as the engine's functions do.
Result<sql::Relation> ScanThroughCache(const Table& table, const Slices& slices,
                                       Positions positions);

/// Copies all of the table now, or the files of `slices`, since its next update will read scattered
/// rows.
Result<void> FillRowCache(const Table& table);
Result<void> FillRowCache(const Table& table, const Slices& slices);

/// Removes the copies of files that are not in this version of the table.
void PruneRowCache(const Table& table);

/// Removes all of a table's copies.
void RemoveRowCache(std::string_view index_folder, const TableName& name);

}  // namespace podium::lake
