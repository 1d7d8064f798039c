#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "tables/hudi/log_file.h"

namespace podium::formats::hudi {

inline constexpr const char* kRecordKey = "_hoodie_record_key";

struct GroupBlock {
  int64_t group = 0;
  Block block;
};

/// A table with one row for each record and delete of `blocks`:
///   grp       its block's `group`
///   seq       rises in the order of `blocks`, and within each
///   key       the record key
///   deletes   whether it is a delete
///   ordering  a delete's, as in `kDeleteSchema`
///   record    a struct of `columns`; null in a delete block
Result<sql::TempTable> LoadLogEntries(sql::Engine& engine, std::vector<GroupBlock> blocks,
                                      const std::vector<sql::Column>& columns);

}  // namespace podium::formats::hudi
