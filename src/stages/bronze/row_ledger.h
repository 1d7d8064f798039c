#pragma once

// `ledger._NAME`: one row for each row that the outside table had when `bronze.NAME` last read it,
// with its place there and a digest of its values. The two are committed together. A row that a
// compaction or a neighbour's update only moved is told from a new one by its digest, so none of
// the outside table's history is needed.

#include <string>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "tables/formats/outside.h"
#include "tables/lake/lake.h"

namespace podium::bronze {

lake::TableName RowLedgerName(const lake::TableName& source);

/// `file`, `place` and `digest`, then the `batch` and `record` number of the row in bronze.
lake::Layout RowLedgerLayout();

/// How an outside table's rows differ from those of its ledger.
struct SourceChanges {
  /// The rows in new places: the ledger's columns and `data`, which is JSON. The truly new ones
  /// have the batch that was given, and are numbered from 1.
  sql::TempTable added;
  /// The ledger's rows whose places have gone, with their `kPosition`, and whether they `moved`.
  sql::TempTable removed;
};

/// Reads only the rows in new places. A null `ledger` is an empty one.
Result<SourceChanges> CompareRows(lake::Services services, const formats::OutsideRows& rows,
                                  const std::string& location, const lake::Table* ledger,
                                  int64_t batch);

}  // namespace podium::bronze
