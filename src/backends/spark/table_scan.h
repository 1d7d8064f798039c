#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "tables/lake/scan.h"

namespace podium::spark {

/// Some rows of a table, as Spark or tasks will read them.
class TableScan {
 public:
  /// `services` must outlive it.
  TableScan(lake::Services services, iceberg::Schema schema, lake::Slices slices,
            lake::Positions positions);

  /// Whether Spark's own reader gives the same rows. It knows field ids, but not name mappings,
  /// default values or every type.
  [[nodiscard]] bool SuitsSpark() const;

  /// For podium_spark/sources.py. The first call stages a bitmap of the deleted rows in `folder`.
  [[nodiscard]] Result<Json> Describe(const std::string& folder);

  /// Queries that read the files themselves, each for about that many rows, in the table's order.
  [[nodiscard]] Result<std::vector<std::string>> Split(int64_t rows_per_task) const;

 private:
  sql::Engine* engine_;
  storage::ObjectStore* store_;
  std::string local_folder_;
  iceberg::Schema schema_;
  lake::Slices slices_;
  lake::Positions positions_;
  std::optional<Json> description_;
};

}  // namespace podium::spark
