#pragma once

// `ledger.NAME`: one row per file that `bronze.NAME` has read. The two are committed together.

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"

namespace podium::bronze {

struct LedgerEntry {
  std::string name;
  std::string fingerprint;  ///< Empty if the next run must open the file again.
  std::string dialect;
  int64_t batch = 0;    ///< That of the last record.
  int64_t records = 0;  ///< How many have been read.
  int64_t hash = 0;     ///< Of those records, chained.

  /// Of a last record that no line break followed; `open_length` is otherwise 0.
  int64_t open_length = 0;
  int64_t open_hash = 0;
  int64_t hash_before_open = 0;
  int64_t open_is_whole = 0;  ///< 1 if it was a complete JSON value, which nothing can extend.

  int64_t position = -1;  ///< Of its row in the ledger, if it has one.
};

lake::TableName LedgerName(const lake::TableName& source);

/// By `FileKey`.
using Ledger = std::unordered_map<std::string, LedgerEntry>;

Result<Ledger> ReadLedger(const lake::Table& table, const std::string& project_folder);

/// Stages `entries`, each in place of the row at its `position`.
Result<std::unique_ptr<lake::TableWriter>> WriteLedger(lake::Lake& lake,
                                                       const lake::TableName& source,
                                                       lake::WriteMode mode,
                                                       std::vector<LedgerEntry> entries);

}  // namespace podium::bronze
