#pragma once

// The records of manifests and manifest lists, with the specification's ids and names. Each
// `VisitFields` calls `visit(slot, member)` for the fields in the order in which they are written.

#include <concepts>
#include <type_traits>

#include "tables/iceberg/manifests/manifest.h"

namespace podium::iceberg {

/// A field of a record. The type of its member tells whether it is a list or a map.
struct Slot {
  enum Presence { kOptional, kRequired };

  int id;
  const char* name;
  Kind kind;  ///< Of the value, or of the values in the list or map.
  Presence presence = kOptional;
  int key_id = 0;  ///< Of a map. Its value's id follows that, and a list's element's follows `id`.
};

/// Stands for the key of an encrypted file, which is never written and is refused when read.
struct NoKey {};

template <typename Record, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<Record>, Plain>;

void VisitFields(MaybeConst<DataFile> auto& file, int format_version, auto&& visit) {
  using enum Kind;
  using enum Slot::Presence;
  NoKey no_key;
  visit(Slot{134, "content", kInt, kRequired}, file.content);
  visit(Slot{100, "file_path", kString, kRequired}, file.path);
  visit(Slot{101, "file_format", kString, kRequired}, file.format);
  visit(Slot{102, "partition", kStruct, kRequired}, file.partition);
  visit(Slot{103, "record_count", kLong, kRequired}, file.record_count);
  visit(Slot{104, "file_size_in_bytes", kLong, kRequired}, file.size_bytes);
  visit(Slot{108, "column_sizes", kLong, kOptional, 117}, file.column_sizes);
  visit(Slot{109, "value_counts", kLong, kOptional, 119}, file.value_counts);
  visit(Slot{110, "null_value_counts", kLong, kOptional, 121}, file.null_counts);
  visit(Slot{137, "nan_value_counts", kLong, kOptional, 138}, file.nan_counts);
  visit(Slot{125, "lower_bounds", kBinary, kOptional, 126}, file.lower_bounds);
  visit(Slot{128, "upper_bounds", kBinary, kOptional, 129}, file.upper_bounds);
  visit(Slot{131, "key_metadata", kBinary}, no_key);
  visit(Slot{132, "split_offsets", kLong}, file.split_offsets);
  visit(Slot{135, "equality_ids", kInt}, file.equality_ids);
  visit(Slot{140, "sort_order_id", kInt}, file.sort_order_id);
  visit(Slot{143, "referenced_data_file", kString}, file.referenced_data_file);
  if (format_version < 3) return;
  visit(Slot{142, "first_row_id", kLong}, file.first_row_id);
  visit(Slot{144, "content_offset", kLong}, file.content_offset);
  visit(Slot{145, "content_size_in_bytes", kLong}, file.content_size);
}

/// A `ManifestEntry` as it is stored: what is null here is inherited from the manifest list.
template <typename File>
struct StoredEntry {
  ManifestEntry::Status status;
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;
  File& file;
};

template <typename File>
void VisitFields(StoredEntry<File>& entry, int /*format_version*/, auto&& visit) {
  visit(Slot{0, "status", Kind::kInt, Slot::kRequired}, entry.status);
  visit(Slot{1, "snapshot_id", Kind::kLong}, entry.snapshot_id);
  visit(Slot{3, "sequence_number", Kind::kLong}, entry.sequence_number);
  visit(Slot{4, "file_sequence_number", Kind::kLong}, entry.file_sequence_number);
  visit(Slot{2, "data_file", Kind::kStruct, Slot::kRequired}, entry.file);
}

void VisitFields(MaybeConst<PartitionSummary> auto& summary, int /*format_version*/, auto&& visit) {
  visit(Slot{509, "contains_null", Kind::kBoolean, Slot::kRequired}, summary.contains_null);
  visit(Slot{518, "contains_nan", Kind::kBoolean}, summary.contains_nan);
  visit(Slot{510, "lower_bound", Kind::kBinary}, summary.lower_bound);
  visit(Slot{511, "upper_bound", Kind::kBinary}, summary.upper_bound);
}

void VisitFields(MaybeConst<ManifestFile> auto& manifest, int format_version, auto&& visit) {
  using enum Kind;
  using enum Slot::Presence;
  NoKey no_key;
  visit(Slot{500, "manifest_path", kString, kRequired}, manifest.path);
  visit(Slot{501, "manifest_length", kLong, kRequired}, manifest.length);
  visit(Slot{502, "partition_spec_id", kInt, kRequired}, manifest.spec_id);
  visit(Slot{517, "content", kInt, kRequired}, manifest.holds_deletes);
  visit(Slot{515, "sequence_number", kLong, kRequired}, manifest.sequence_number);
  visit(Slot{516, "min_sequence_number", kLong, kRequired}, manifest.min_sequence_number);
  visit(Slot{503, "added_snapshot_id", kLong, kRequired}, manifest.added_snapshot_id);
  visit(Slot{504, "added_files_count", kInt, kRequired}, manifest.added.files);
  visit(Slot{505, "existing_files_count", kInt, kRequired}, manifest.existing.files);
  visit(Slot{506, "deleted_files_count", kInt, kRequired}, manifest.deleted.files);
  visit(Slot{512, "added_rows_count", kLong, kRequired}, manifest.added.rows);
  visit(Slot{513, "existing_rows_count", kLong, kRequired}, manifest.existing.rows);
  visit(Slot{514, "deleted_rows_count", kLong, kRequired}, manifest.deleted.rows);
  visit(Slot{507, "partitions", kStruct}, manifest.partitions);
  visit(Slot{519, "key_metadata", kBinary}, no_key);
  if (format_version >= 3) visit(Slot{520, "first_row_id", kLong}, manifest.first_row_id);
}

}  // namespace podium::iceberg
