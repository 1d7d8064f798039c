#include <cctype>

#include "base/text.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/manifests/decoded_files.h"
#include "tables/iceberg/manifests/manifest.h"
#include "tables/iceberg/manifests/records.h"

namespace podium::iceberg {
namespace {

using avro::Node;

/// An unknown transform may give values of any type.
bool FitsSpec(const Partition& partition, const PartitionSpec& spec, std::span<const Field> tuple) {
  if (partition.size() != tuple.size()) return false;
  for (size_t i = 0; i < tuple.size(); ++i) {
    const bool is_known = spec.fields[i].transform.kind != Transform::Kind::kUnknown;
    if (is_known && !IsValueOf(tuple[i].type, partition[i])) return false;
  }
  return true;
}

void CheckLiveFile(avro::Decoder& in, const DataFile& file, const ManifestFile& manifest) {
  using enum DataFile::Content;
  if (file.content < kData || file.content > kEqualityDeletes)
    in.Reject("an entry has no valid content");
  if (file.path.empty() || file.record_count < 0 || file.size_bytes < 0) {
    in.Reject("a file has no path, no row count or no size");
  }
  if ((file.content != kData) != manifest.holds_deletes)
    in.Reject("it mixes data files and delete files");
  if (file.content == kEqualityDeletes && file.equality_ids.empty()) {
    in.Reject("an equality delete file names no columns");
  }
  if (file.IsDeletionVector() && (file.content != kPositionDeletes || !file.referenced_data_file ||
                                  file.content_offset < 0 || file.content_size < 0)) {
    in.Reject("a deletion vector names no data file or no place in its own");
  }
}

/// Nothing for an entry that records a deletion.
std::optional<ManifestEntry> ReadEntry(RecordReader reader, const Node& record,
                                       const ManifestFile& manifest, const PartitionSpec& spec) {
  using enum ManifestEntry::Status;
  avro::Decoder& in = reader.in;
  DataFile file{.spec_id = spec.id, .record_count = -1, .size_bytes = -1};
  StoredEntry<DataFile> stored{.status = ManifestEntry::Status{-1}, .file = file};
  reader.Read(record, stored);
  if (stored.status == kDeleted) return {};
  if (stored.status != kAdded && stored.status != kExisting)
    in.Reject("an entry has no valid status");

  // Everything in a manifest of format version 1 has sequence number 0.
  if (stored.status == kAdded || manifest.sequence_number == 0) {
    stored.sequence_number = stored.sequence_number.value_or(manifest.sequence_number);
    stored.file_sequence_number = stored.file_sequence_number.value_or(manifest.sequence_number);
  }
  if (!stored.sequence_number) in.Reject("an existing file has no sequence number");
  file.sequence_number = stored.sequence_number.value_or(0);
  for (char& c : file.format) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  CheckLiveFile(in, file, manifest);
  if (!FitsSpec(file.partition, spec, reader.tuple)) in.Reject("a partition does not fit its spec");
  return ManifestEntry{stored.status, stored.snapshot_id.value_or(manifest.added_snapshot_id),
                       stored.file_sequence_number, std::move(file)};
}

void InheritRowIds(int64_t next_id, std::vector<ManifestEntry>& entries) {
  for (ManifestEntry& entry : entries) {
    if (entry.file.first_row_id) continue;
    entry.file.first_row_id = next_id;
    if (__builtin_add_overflow(next_id, entry.file.record_count, &next_id)) return;
  }
}

Result<std::vector<ManifestEntry>> Decode(std::string_view bytes, const TableMetadata& table,
                                          const ManifestFile& manifest) {
  const avro::Container container = PODIUM_TRY(avro::ReadContainer(bytes));
  // A file that was cut between two blocks is still valid Avro.
  if (container.record_count < manifest.added.files + manifest.existing.files) {
    return Fail(Code::kCorrupt, "it has fewer entries than its manifest list says");
  }
  const int spec_id =
      manifest.spec_id.value_or(FindNumber(container.header, "partition-spec-id").value_or(0));
  const PartitionSpec* spec = table.FindSpec(spec_id);
  if (spec == nullptr)
    return Fail(Code::kCorrupt, Format("the table has no partition spec {}", spec_id));

  const std::vector<Field> tuple = PartitionTupleFields(table, *spec);
  std::vector<ManifestEntry> entries;
  PODIUM_TRY(container.ForEach([&](avro::Decoder& in, const Node& record) {
    if (auto entry = ReadEntry({in, tuple}, record, manifest, *spec))
      entries.push_back(*std::move(entry));
  }));
  if (manifest.first_row_id && !manifest.holds_deletes)
    InheritRowIds(*manifest.first_row_id, entries);
  return entries;
}

size_t MemoryOf(const ManifestEntry& entry) {
  constexpr size_t kBytesPerColumn = 400;
  const DataFile& file = entry.file;
  return sizeof(entry) + file.path.size() +
         (std::max(file.value_counts.size(), file.lower_bounds.size()) * kBytesPerColumn);
}

}  // namespace

std::vector<Field> PartitionTupleFields(const TableMetadata& table, const PartitionSpec& spec) {
  std::vector<Field> fields;
  fields.reserve(spec.fields.size());
  for (const PartitionField& field : spec.fields) {
    const Field* source = table.FindFieldInAnySchema(field.source_id);
    const Type type = field.transform.ResultType(source != nullptr ? source->type : Type{});
    fields.push_back({.id = field.field_id, .name = field.name, .type = type});
  }
  return fields;
}

Result<SharedEntries> ReadManifest(storage::ObjectStore& store, const TableMetadata& table,
                                   const ManifestFile& manifest) {
  const std::string context = Format(
      "{} {} {} {} {}", table.current_schema_id, manifest.spec_id.value_or(-1),
      manifest.sequence_number, manifest.added_snapshot_id, manifest.first_row_id.value_or(-1));
  const auto decode = [&](std::string_view bytes) {
    return Within("cannot read the manifest " + manifest.path, Decode(bytes, table, manifest));
  };
  return ReadDecoded<ManifestEntry>(store, manifest.path, context, decode, MemoryOf);
}

}  // namespace podium::iceberg
