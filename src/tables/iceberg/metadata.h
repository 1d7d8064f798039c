#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/partition.h"
#include "tables/iceberg/schema.h"

namespace podium::iceberg {

using Properties = std::map<std::string, std::string>;

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::optional<int> schema_id;
  Properties summary;                  ///< Includes `operation`.
  std::vector<std::string> manifests;  ///< Format version 1 may have these and no list.
  OtherMembers other;
  /// From format version 3: the row ids that it gave out.
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
};

/// A branch or a tag.
struct SnapshotRef {
  int64_t snapshot_id = 0;
  std::string type = "branch";
  OtherMembers other;
};

inline constexpr std::string_view kMainBranch = "main";

struct SortField {
  int source_id = 0;
  std::string transform = "identity";
  std::string direction = "asc";
  std::string null_order = "nulls-first";
  OtherMembers other;

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  int id = 0;  ///< 0 is unsorted.
  std::vector<SortField> fields;
  OtherMembers other;

  bool operator==(const SortOrder&) const = default;
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
  OtherMembers other;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string metadata_file;
  OtherMembers other;
};

/// Statistics that another engine computed. They are listed for as long as their snapshot is.
struct StatisticsFile {
  int64_t snapshot_id = 0;
  OtherMembers other;
};

inline constexpr int kNewestFormatVersion = 3;
inline constexpr int kFirstPartitionFieldId = 1000;

/// One version of a table's metadata file. A value: copies are independent.
struct TableMetadata {
  int format_version = 2;
  std::string uuid;
  std::string location;
  std::vector<Schema> schemas;
  int current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  int default_spec_id = 0;
  Properties properties;
  std::vector<Snapshot> snapshots;
  std::optional<int64_t> current_snapshot_id;

  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int last_column_id = 0;
  int last_partition_id = kFirstPartitionFieldId - 1;
  std::vector<SortOrder> sort_orders = {SortOrder{}};
  int default_sort_order_id = 0;
  std::map<std::string, SnapshotRef> refs;  ///< `main` is written as `current_snapshot_id` says.
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  std::vector<StatisticsFile> statistics;
  std::vector<StatisticsFile> partition_statistics;
  OtherMembers other;
  int64_t next_row_id = 0;  ///< From format version 3.

  [[nodiscard]] const Schema& CurrentSchema() const;
  [[nodiscard]] const PartitionSpec& DefaultSpec() const;

  /// These give null where there is none.
  [[nodiscard]] const Schema* FindSchema(int schema_id) const;
  [[nodiscard]] const PartitionSpec* FindSpec(int spec_id) const;
  [[nodiscard]] const Snapshot* FindSnapshot(int64_t snapshot_id) const;
  [[nodiscard]] const Snapshot* CurrentSnapshot() const;

  /// The current snapshot and its kept ancestors, newest first.
  [[nodiscard]] std::vector<const Snapshot*> Ancestry() const;

  /// A field as the current schema has it, else as the newest schema that had it; or null.
  [[nodiscard]] const Field* FindFieldInAnySchema(int field_id) const;
};

/// A number in a summary or in a table's properties; nothing if it is missing or is no number.
std::optional<int64_t> FindNumber(const Properties& properties, const std::string& key);

/// False if a table's properties say that others, such as a catalog's branches, may need files
/// that it no longer names. No snapshot may then be expired, and no file removed.
bool IsGcEnabled(const Properties& properties);

/// Reads format versions 1 to 3. kUnsupported names a feature that Podium cannot read.
Result<TableMetadata> ParseMetadata(std::string_view json);
std::string SerializeMetadata(const TableMetadata& metadata);

}  // namespace podium::iceberg
