#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/lineage.h"
#include "stages/silver/trace.h"

namespace podium::operations {

/// The story of one key. Rows are JSON objects.
struct Trace {
  lake::TableName table;
  std::vector<std::string> key_columns;
  std::vector<std::string> key;
  std::vector<silver::TracedRecord> records;  ///< Empty for a model.
  std::vector<std::string> rows;
  std::vector<std::string> links;  ///< Of the devices in `rows`.
  TableSet upstream;
  TableSet downstream;
};

/// `key` has a value for each key column, or all of them joined by commas. A bronze table's key is
/// its `event_id`.
Result<Trace> TraceKey(Session& session, const std::string& table, std::vector<std::string> key);

}  // namespace podium::operations
