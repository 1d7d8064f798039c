#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "tables/formats/outside.h"
#include "tables/hudi/log_file.h"
#include "tables/hudi/properties.h"
#include "tables/iceberg/avro/schema.h"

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

struct MergeRules {
  const iceberg::avro::Node& schema;  ///< The table's.
  Ordering ordering;
  sql::Relation loose_rows;  ///< The name for the table of the log records that win.
};

/// Applies log blocks to the base files in `rows`. A block's group is the number of its base
/// file, or a number that no file has. The files' mapping knows `kRecordKey` as field 0.
Result<void> MergeLogs(lake::Services services, const MergeRules& rules,
                       std::vector<GroupBlock> blocks, OutsideRows& rows);

}  // namespace podium::formats::hudi
