#include <algorithm>

#include "tables/iceberg/metadata.h"
#include "tables/iceberg/schema_json.h"

namespace podium::iceberg {
namespace {

Properties ReadProperties(const Json& json) {
  Properties properties;
  for (const auto& [key, value] : json.Members()) {
    properties[key] = value.is_string() ? value.String() : value.Dump();
  }
  return properties;
}

/// Writers spell "no snapshot" as -1, as null, or by leaving the key out.
std::optional<int64_t> ReadSnapshotId(const Json& json) {
  const int64_t id = json.LongOr(-1);
  return id == -1 ? std::nullopt : std::optional(id);
}

Snapshot ReadSnapshot(Json& json) {
  Snapshot snapshot{.id = json.Take("snapshot-id").Long(),
                    .parent_id = ReadSnapshotId(json.Take("parent-snapshot-id")),
                    .sequence_number = json.Take("sequence-number").LongOr(0),
                    .timestamp_ms = json.Take("timestamp-ms").Long(),
                    .summary = ReadProperties(json.Take("summary"))};
  const Json list = json.Take("manifest-list");
  if (list.exists() || !json.Peek("manifests").exists()) {
    snapshot.manifest_list = list.String();
  } else {
    snapshot.manifests = json.Take("manifests").Each(&Json::String);
  }
  if (const Json id = json.Take("schema-id"); id.exists()) snapshot.schema_id = id.Int();
  if (const Json id = json.Take("first-row-id"); id.exists()) snapshot.first_row_id = id.Long();
  if (const Json rows = json.Take("added-rows"); rows.exists()) snapshot.added_rows = rows.Long();
  snapshot.other = json.Rest();
  return snapshot;
}

PartitionSpec ReadSpec(Json& json) {
  return {json.Take("spec-id").Int(), ReadPartitionFields(json.Take("fields")), json.Rest()};
}

SortField ReadSortField(Json& json) {
  return {json.Take("source-id").Int(), json.Take("transform").String(),
          json.Take("direction").String(), json.Take("null-order").String(), json.Rest()};
}

SortOrder ReadSortOrder(Json& json) {
  return {json.Take("order-id").Int(), json.Take("fields").Each(ReadSortField), json.Rest()};
}

SnapshotLogEntry ReadSnapshotLogEntry(Json& json) {
  return {json.Take("timestamp-ms").Long(), json.Take("snapshot-id").Long(), json.Rest()};
}

MetadataLogEntry ReadMetadataLogEntry(Json& json) {
  return {json.Take("timestamp-ms").Long(), json.Take("metadata-file").String(), json.Rest()};
}

StatisticsFile ReadStatisticsFile(Json& json) {
  return {json.Take("snapshot-id").Long(), json.Rest()};
}

// Format version 1 may have a lone `schema` and `partition-spec` in place of the lists.
void ReadSchemas(Json& json, TableMetadata& table) {
  Json lone = json.Take("schema");
  table.schemas = json.Take("schemas").Each(ReadSchema);
  const Json current = json.Take("current-schema-id");
  if (lone.exists() && (table.schemas.empty() || !current.exists())) {
    Schema schema = ReadSchema(lone);
    table.current_schema_id = schema.id;
    if (table.schemas.empty()) table.schemas.push_back(std::move(schema));
  } else {
    table.current_schema_id = current.Int();
  }
  table.last_column_id = json.Take("last-column-id").Int();
}

void ReadSpecs(Json& json, TableMetadata& table) {
  const Json lone = json.Take("partition-spec");
  table.specs = json.Take("partition-specs").Each(ReadSpec);
  table.default_spec_id = json.Take("default-spec-id").IntOr(0);
  if (table.specs.empty() && lone.exists()) table.specs.push_back({0, ReadPartitionFields(lone)});
  table.last_partition_id = json.Take("last-partition-id").IntOr(table.last_partition_id);
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      table.last_partition_id = std::max(table.last_partition_id, field.field_id);
    }
  }
}

void ReadHistory(Json& json, TableMetadata& table) {
  table.snapshots = json.Take("snapshots").Each(ReadSnapshot);
  table.current_snapshot_id = ReadSnapshotId(json.Take("current-snapshot-id"));
  table.last_sequence_number = json.Take("last-sequence-number").LongOr(0);
  for (const Snapshot& snapshot : table.snapshots) {
    table.last_sequence_number = std::max(table.last_sequence_number, snapshot.sequence_number);
  }
  for (auto& [name, ref] : json.Take("refs").Members()) {
    table.refs[name] = {ref.Take("snapshot-id").Long(), ref.Take("type").String(), ref.Rest()};
    if (name == kMainBranch && !table.current_snapshot_id) {
      table.current_snapshot_id = table.refs[name].snapshot_id;
    }
  }
  table.snapshot_log = json.Take("snapshot-log").Each(ReadSnapshotLogEntry);
  table.metadata_log = json.Take("metadata-log").Each(ReadMetadataLogEntry);
  table.statistics = json.Take("statistics").Each(ReadStatisticsFile);
  table.partition_statistics = json.Take("partition-statistics").Each(ReadStatisticsFile);
}

void ReadTable(Json& json, TableMetadata& table) {
  table.format_version = json.Take("format-version").Int();
  if (table.format_version < 1 || table.format_version > kNewestFormatVersion) {
    json.Reject({Code::kUnsupported,
                 Format("Iceberg format version {} is not supported", table.format_version)});
  }
  if (!json.Peek("encryption-keys").Items().empty()) {
    json.Reject({Code::kUnsupported, "encrypted tables are not supported"});
  }
  if (const Json uuid = json.Take("table-uuid"); uuid.exists()) table.uuid = uuid.String();
  table.location = json.Take("location").String();
  table.last_updated_ms = json.Take("last-updated-ms").Long();
  table.properties = ReadProperties(json.Take("properties"));
  ReadSchemas(json, table);
  ReadSpecs(json, table);
  if (auto orders = json.Take("sort-orders").Each(ReadSortOrder); !orders.empty()) {
    table.sort_orders = std::move(orders);
  }
  table.default_sort_order_id = json.Take("default-sort-order-id").IntOr(0);
  table.next_row_id = json.Take("next-row-id").LongOr(0);
  ReadHistory(json, table);
  table.other = json.Rest();
}

std::unexpected<Error> NotListed(std::string_view what, int64_t id) {
  return Fail(Code::kCorrupt, Format("the {}, {}, is not in the metadata", what, id));
}

}  // namespace

Result<TableMetadata> ParseMetadata(std::string_view json) {
  TableMetadata table;
  PODIUM_TRY(ReadJson(json, [&](Json& root) { ReadTable(root, table); }));
  if (!std::ranges::contains(table.schemas, table.current_schema_id, &Schema::id)) {
    return NotListed("current schema", table.current_schema_id);
  }
  if (table.FindSpec(table.default_spec_id) == nullptr) {
    return NotListed("default partition spec", table.default_spec_id);
  }
  if (table.current_snapshot_id && table.CurrentSnapshot() == nullptr) {
    return NotListed("current snapshot", *table.current_snapshot_id);
  }
  return table;
}

}  // namespace podium::iceberg
