#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "tables/lake/table.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {

/// The change feed between two versions of a table, with its columns. The earlier rows, less
/// `removed`, plus `added`, are the later rows. A row that only moved to another file is in
/// neither.
struct Changes {
  sql::Relation added;
  sql::Relation removed;

  /// Both together, and perhaps a few rows that only moved. Cheaper when few columns are read.
  sql::Relation touched;

  /// Like `added` and `removed`, but a row that moved may be in both. `gross_removed` is `empty()`
  /// if no row left its place.
  sql::Relation gross_added;
  sql::Relation gross_removed;

  /// No fewer than the rows of those two, and known without reading any.
  int64_t gross_added_rows = 0;
  int64_t gross_removed_rows = 0;
};

/// Reads only the rows whose files or deletes differ. A null `from` is the empty table.
Result<Changes> ChangesBetween(const Table& table, const iceberg::Snapshot* from,
                               const iceberg::Snapshot* to);

/// From an earlier `Table::version` to now, without reading the rows that compactions moved on the
/// way. Nothing if that version has expired or had other columns; whatever was made from it must
/// then be rebuilt.
Result<std::optional<Changes>> ChangesSince(const Table& table, const std::string& version);

}  // namespace podium::lake
