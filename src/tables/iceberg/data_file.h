#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tables/iceberg/partition.h"

namespace podium::iceberg {

inline constexpr int kDeleteFilePathId = 2147483546;
inline constexpr int kDeletePositionId = 2147483545;

/// A file of rows, or of deletes, as a manifest describes it.
struct DataFile {
  enum class Content { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

  Content content = Content::kData;
  std::string path;
  std::string format = "PARQUET";
  int spec_id = 0;
  Partition partition;
  int64_t record_count = 0;
  int64_t size_bytes = 0;

  /// By field id. Bounds are in the single-value encoding: see bounds.h.
  std::map<int, int64_t> column_sizes;
  std::map<int, int64_t> value_counts;
  std::map<int, int64_t> null_counts;
  std::map<int, int64_t> nan_counts;
  std::map<int, std::string> lower_bounds;
  std::map<int, std::string> upper_bounds;

  std::vector<int> equality_ids;
  std::vector<int64_t> split_offsets;
  std::optional<int> sort_order_id;
  std::optional<std::string> referenced_data_file;  ///< Of position deletes that name one file.

  /// Set on files read from a manifest; a commit assigns it to new ones.
  int64_t sequence_number = 0;
  std::optional<int64_t> first_row_id;  ///< Likewise, for data files from format version 3.

  /// Where in its Puffin file a deletion vector lies. Several may share a `path`.
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;

  [[nodiscard]] bool IsDeletionVector() const { return format == "PUFFIN"; }
};

/// Equal for the files of one partition.
inline std::string PartitionOf(const DataFile& file) {
  return PartitionKey(file.spec_id, file.partition);
}

}  // namespace podium::iceberg
