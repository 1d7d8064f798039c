#include "tables/iceberg/metadata.h"
#include "tables/iceberg/schema_json.h"

namespace podium::iceberg {
namespace {

std::string PropertiesJson(const Properties& properties) {
  JsonObject json;
  for (const auto& [key, value] : properties) json.String(key, value);
  return json.Close();
}

std::string SnapshotJson(const Snapshot& snapshot) {
  JsonObject json;
  json.Number("snapshot-id", snapshot.id);
  if (snapshot.parent_id) json.Number("parent-snapshot-id", *snapshot.parent_id);
  if (snapshot.sequence_number != 0) json.Number("sequence-number", snapshot.sequence_number);
  json.Number("timestamp-ms", snapshot.timestamp_ms);
  if (snapshot.manifest_list.empty()) {
    json.Raw("manifests", JsonArray(snapshot.manifests, JsonString));
  } else {
    json.String("manifest-list", snapshot.manifest_list);
  }
  if (snapshot.schema_id) json.Number("schema-id", *snapshot.schema_id);
  if (snapshot.first_row_id) json.Number("first-row-id", *snapshot.first_row_id);
  if (snapshot.added_rows) json.Number("added-rows", *snapshot.added_rows);
  if (!snapshot.summary.empty()) json.Raw("summary", PropertiesJson(snapshot.summary));
  return json.Close(snapshot.other);
}

std::string SpecJson(const PartitionSpec& spec) {
  return JsonObject()
      .Number("spec-id", spec.id)
      .Raw("fields", PartitionFieldsJson(spec))
      .Close(spec.other);
}

std::string SortFieldJson(const SortField& field) {
  JsonObject json;
  json.String("transform", field.transform).Number("source-id", field.source_id);
  json.String("direction", field.direction).String("null-order", field.null_order);
  return json.Close(field.other);
}

std::string SortOrderJson(const SortOrder& order) {
  JsonObject json;
  json.Number("order-id", order.id).Raw("fields", JsonArray(order.fields, SortFieldJson));
  return json.Close(order.other);
}

std::string RefsJson(const TableMetadata& table) {
  std::map<std::string, SnapshotRef> refs = table.refs;
  if (table.current_snapshot_id) {
    refs[std::string(kMainBranch)].snapshot_id = *table.current_snapshot_id;
  } else {
    refs.erase(std::string(kMainBranch));
  }
  JsonObject json;
  for (const auto& [name, ref] : refs) {
    json.Raw(name, JsonObject()
                       .Number("snapshot-id", ref.snapshot_id)
                       .String("type", ref.type)
                       .Close(ref.other));
  }
  return json.Close();
}

std::string SnapshotLogJson(const SnapshotLogEntry& entry) {
  JsonObject json;
  json.Number("timestamp-ms", entry.timestamp_ms).Number("snapshot-id", entry.snapshot_id);
  return json.Close(entry.other);
}

std::string MetadataLogJson(const MetadataLogEntry& entry) {
  JsonObject json;
  json.Number("timestamp-ms", entry.timestamp_ms).String("metadata-file", entry.metadata_file);
  return json.Close(entry.other);
}

std::string StatisticsJson(const StatisticsFile& file) {
  return JsonObject().Number("snapshot-id", file.snapshot_id).Close(file.other);
}

}  // namespace

std::string SerializeMetadata(const TableMetadata& metadata) {
  JsonObject json;
  json.Number("format-version", metadata.format_version);
  if (!metadata.uuid.empty()) json.String("table-uuid", metadata.uuid);
  json.String("location", metadata.location);
  if (metadata.format_version == 1) {
    json.Raw("schema", SchemaJson(metadata.CurrentSchema()));
    json.Raw("partition-spec", PartitionFieldsJson(metadata.DefaultSpec()));
  } else {
    json.Number("last-sequence-number", metadata.last_sequence_number);
  }
  if (metadata.format_version >= 3) json.Number("next-row-id", metadata.next_row_id);
  return json.Number("last-updated-ms", metadata.last_updated_ms)
      .Number("last-column-id", metadata.last_column_id)
      .Number("current-schema-id", metadata.current_schema_id)
      .Raw("schemas", JsonArray(metadata.schemas, SchemaJson))
      .Number("default-spec-id", metadata.default_spec_id)
      .Raw("partition-specs", JsonArray(metadata.specs, SpecJson))
      .Number("last-partition-id", metadata.last_partition_id)
      .Number("default-sort-order-id", metadata.default_sort_order_id)
      .Raw("sort-orders", JsonArray(metadata.sort_orders, SortOrderJson))
      .Raw("properties", PropertiesJson(metadata.properties))
      .Number("current-snapshot-id", metadata.current_snapshot_id.value_or(-1))
      .Raw("refs", RefsJson(metadata))
      .Raw("snapshots", JsonArray(metadata.snapshots, SnapshotJson))
      .Raw("statistics", JsonArray(metadata.statistics, StatisticsJson))
      .Raw("partition-statistics", JsonArray(metadata.partition_statistics, StatisticsJson))
      .Raw("snapshot-log", JsonArray(metadata.snapshot_log, SnapshotLogJson))
      .Raw("metadata-log", JsonArray(metadata.metadata_log, MetadataLogJson))
      .Close(metadata.other);
}

}  // namespace podium::iceberg
