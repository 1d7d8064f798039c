#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "iceberg/partition.h"
#include "iceberg/schema.h"

namespace podium::iceberg {

using Properties = std::map<std::string, std::string>;

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::optional<int> schema_id;
  Properties summary;  ///< Includes `operation`.
};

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

  [[nodiscard]] const Schema& CurrentSchema() const;
  [[nodiscard]] const PartitionSpec& DefaultSpec() const;

  /// These give null where there is none.
  [[nodiscard]] const PartitionSpec* FindSpec(int spec_id) const;
  [[nodiscard]] const Snapshot* FindSnapshot(int64_t snapshot_id) const;
  [[nodiscard]] const Snapshot* CurrentSnapshot() const;

  /// The current snapshot and its kept ancestors, newest first.
  [[nodiscard]] std::vector<const Snapshot*> Ancestry() const;
};

Result<TableMetadata> ParseMetadata(std::string_view json);
std::string SerializeMetadata(const TableMetadata& metadata);

}  // namespace podium::iceberg
