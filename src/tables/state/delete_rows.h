#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {

/// Deletes one row of `writer.base()` for each of `rows`, and counts them: fewer means that some
/// were not stored. `rows` has the base's columns, by name and type, and may be read twice. Equal
/// rows count each, nulls match each other, and 0.0 is not -0.0.
///
/// Rows are expected to be stored: if a hash has as many stored rows as `rows` has, they are
/// deleted unread. Call it once for a writer. It needs an executor that runs DuckDB's SQL.
Result<int64_t> DeleteRows(const std::string& index_root, TableWriter& writer,
                           const sql::Relation& rows);

/// Builds the index that `DeleteRows` would otherwise build when it first needs it.
Result<void> IndexWholeRows(const std::string& index_root, const Table& table);

}  // namespace podium::lake
