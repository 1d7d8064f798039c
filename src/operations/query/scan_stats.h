#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "tables/iceberg/catalog.h"

namespace podium::query {

/// Files are data files. Bytes are the whole sizes of those and of their delete files.
struct Volume {
  int64_t files = 0;
  int64_t bytes = 0;
};

/// What a query may open of the lake's tables. A file counts once however often it is read.
struct ScanStats {
  struct Table {
    iceberg::TableName name;
    Volume scanned;
    Volume total;
    std::string time_column;  ///< The one to filter by; empty if it has no date or timestamp.
  };

  std::vector<Table> tables;
  double price_per_tb = 0;

  [[nodiscard]] Volume Scanned() const;
  [[nodiscard]] Volume Total() const;

  /// In dollars.
  [[nodiscard]] double Cost() const;

  [[nodiscard]] Json ToJson() const;

  /// An error that suggests a filter, if more than `max_scan` bytes would be scanned.
  [[nodiscard]] Result<void> CheckLimit(int64_t max_scan) const;
};

}  // namespace podium::query
