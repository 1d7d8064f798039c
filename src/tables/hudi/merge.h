#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "tables/formats/outside.h"
#include "tables/hudi/log_entries.h"
#include "tables/hudi/properties.h"
#include "tables/iceberg/avro/schema.h"

namespace podium::formats::hudi {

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
