#pragma once

// `.hoodie/hoodie.properties`, which says what kind of table it is.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/catalog.h"
#include "tables/iceberg/metadata.h"

namespace podium::formats::hudi {

inline constexpr const char* kPropertiesPath = "/.hoodie/hoodie.properties";

/// Refuses the kinds of table that Podium cannot read at all.
Result<iceberg::Properties> ReadProperties(std::string_view text);

/// Which of a key's records wins.
struct Ordering {
  std::vector<std::string> columns;  ///< The greatest by these; with none, the latest.
  /// Before Hudi 1.0, overwriting compares the log records alone, and theirs beats the base row.
  bool is_of_logs_alone = false;
};

/// Refuses any other way of merging.
Result<Ordering> ReadOrdering(const iceberg::Properties& properties);

/// For a copy-on-write table of version 8, with no partitions and none of Hudi's own columns.
std::string PropertiesText(const iceberg::TableName& name);

}  // namespace podium::formats::hudi
