#include "tables/iceberg/manifests/manifest_fields.h"

#include <utility>

#include "tables/iceberg/avro/schema.h"

namespace podium::iceberg {
namespace {

using namespace field_id;

Field Optional(int id, const char* name, Kind kind, std::vector<Field> parts = {}) {
  return {.id = id, .name = name, .type = {.kind = kind, .fields = std::move(parts)}};
}

Field Required(int id, const char* name, Kind kind, std::vector<Field> parts = {}) {
  Field field = Optional(id, name, kind, std::move(parts));
  field.required = true;
  return field;
}

/// A map from a column's id. The value's id follows the key's.
Field Metric(int id, const char* name, int key_id, Kind value) {
  return Optional(id, name, Kind::kMap,
                  {Required(key_id, "key", Kind::kInt), Required(key_id + 1, "value", value)});
}

/// The element's id follows the list's.
Field List(int id, const char* name, Kind element, std::vector<Field> parts = {}) {
  return Optional(id, name, Kind::kList, {Required(id + 1, "element", element, std::move(parts))});
}

}  // namespace

std::string ManifestSchema(std::vector<Field> partition_fields, int format_version) {
  std::vector<Field> file = {
      Required(kContent, "content", Kind::kInt),
      Required(kFilePath, "file_path", Kind::kString),
      Required(kFileFormat, "file_format", Kind::kString),
      Required(kPartition, "partition", Kind::kStruct, std::move(partition_fields)),
      Required(kRecordCount, "record_count", Kind::kLong),
      Required(kFileSize, "file_size_in_bytes", Kind::kLong),
      Metric(kColumnSizes, "column_sizes", 117, Kind::kLong),
      Metric(kValueCounts, "value_counts", 119, Kind::kLong),
      Metric(kNullCounts, "null_value_counts", 121, Kind::kLong),
      Metric(kNanCounts, "nan_value_counts", 138, Kind::kLong),
      Metric(kLowerBounds, "lower_bounds", 126, Kind::kBinary),
      Metric(kUpperBounds, "upper_bounds", 129, Kind::kBinary),
      Optional(kKeyMetadata, "key_metadata", Kind::kBinary),
      List(kSplitOffsets, "split_offsets", Kind::kLong),
      List(kEqualityIds, "equality_ids", Kind::kInt),
      Optional(kSortOrderId, "sort_order_id", Kind::kInt),
      Optional(kReferencedDataFile, "referenced_data_file", Kind::kString),
  };
  if (format_version >= 3) {
    file.insert(file.end(), {Optional(kFirstRowId, "first_row_id", Kind::kLong),
                             Optional(kContentOffset, "content_offset", Kind::kLong),
                             Optional(kContentSize, "content_size_in_bytes", Kind::kLong)});
  }
  const std::vector<Field> entry = {
      Required(kStatus, "status", Kind::kInt),
      Optional(kSnapshotId, "snapshot_id", Kind::kLong),
      Optional(kSequenceNumber, "sequence_number", Kind::kLong),
      Optional(kFileSequenceNumber, "file_sequence_number", Kind::kLong),
      Required(kDataFile, "data_file", Kind::kStruct, std::move(file)),
  };
  return avro::RecordSchema("manifest_entry", entry);
}

std::string ManifestListSchema(int format_version) {
  std::vector<Field> summary = {
      Required(kContainsNull, "contains_null", Kind::kBoolean),
      Optional(kContainsNan, "contains_nan", Kind::kBoolean),
      Optional(kLowerBound, "lower_bound", Kind::kBinary),
      Optional(kUpperBound, "upper_bound", Kind::kBinary),
  };
  std::vector<Field> manifest = {
      Required(kManifestPath, "manifest_path", Kind::kString),
      Required(kManifestLength, "manifest_length", Kind::kLong),
      Required(kSpecId, "partition_spec_id", Kind::kInt),
      Required(kManifestContent, "content", Kind::kInt),
      Required(kManifestSequenceNumber, "sequence_number", Kind::kLong),
      Required(kMinSequenceNumber, "min_sequence_number", Kind::kLong),
      Required(kAddedSnapshotId, "added_snapshot_id", Kind::kLong),
      Required(kAddedFiles, "added_files_count", Kind::kInt),
      Required(kExistingFiles, "existing_files_count", Kind::kInt),
      Required(kDeletedFiles, "deleted_files_count", Kind::kInt),
      Required(kAddedRows, "added_rows_count", Kind::kLong),
      Required(kExistingRows, "existing_rows_count", Kind::kLong),
      Required(kDeletedRows, "deleted_rows_count", Kind::kLong),
      List(kPartitions, "partitions", Kind::kStruct, std::move(summary)),
      Optional(kManifestKeyMetadata, "key_metadata", Kind::kBinary),
  };
  if (format_version >= 3) {
    manifest.push_back(Optional(kManifestFirstRowId, "first_row_id", Kind::kLong));
  }
  return avro::RecordSchema("manifest_file", manifest);
}

}  // namespace podium::iceberg
