#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/type.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// How a table is to be stored.
struct Layout {
  std::vector<sql::Column> columns;
  std::map<std::string, std::string> column_descriptions;
  /// Nothing is automatic: see `SettlePartitioning`.
  std::optional<std::vector<iceberg::PartitionTerm>> partition;
  std::string time_column;
  bool copy_on_write = false;
  std::string compression = "zstd";
  std::string owner;
  std::string description;
  /// The other formats to show it in, such as `delta,hudi`. Nothing leaves them as they are.
  std::optional<std::string> publish;
  int format_version = 2;  ///< A table's is never lowered.
  std::optional<int64_t> target_file_size;
  /// With no `time_column`, the automatic layout is by buckets of this column, if there is one.
  std::string bucket_column;
  /// By a column's name, those that it may have had. It keeps the field id of the first found.
  std::map<std::string, std::vector<std::string>> renamed_from;
  iceberg::Properties properties;  ///< More table properties. An empty value removes one.
};

inline constexpr int64_t kDefaultTargetFileSize = 128'000'000;

/// The size that the table's automatic partitions and packed files aim at.
int64_t TargetFileSize(const iceberg::TableMetadata& table);

/// `base` with the layout applied, or a new table at `location` if `base` is null.
Result<iceberg::TableMetadata> ApplyLayout(const Layout& layout, const iceberg::TableMetadata* base,
                                           const std::string& location);

/// Settles an automatic layout for the next write to `base`, which is null for a new table.
///
/// A table goes from months to days, and then to hours, once at least half of its bytes lie in days
/// or hours that each hold its target file size. Buckets double while each would still hold that.
/// It never goes back, and its files stay as they are.
Layout SettlePartitioning(Layout layout, const Table* base);

}  // namespace podium::lake
