#include <algorithm>
#include <cmath>

#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/manifests/manifest.h"
#include "tables/iceberg/manifests/records.h"
#include "tables/iceberg/schema_json.h"

namespace podium::iceberg {
namespace {

using Status = ManifestEntry::Status;

/// Before compression. Keeps every manifest well inside the limits on reading.
constexpr size_t kMaxManifestBytes = size_t{16} << 20;

void WriteEntry(RecordWriter& writer, const ManifestEntry& entry) {
  StoredEntry<const DataFile> stored{entry.status, entry.snapshot_id, entry.file.sequence_number,
                                     entry.file_sequence_number, entry.file};
  if (entry.status == Status::kAdded) stored.sequence_number = stored.file_sequence_number = {};
  writer.Write(stored);
}

/// Iceberg's order, in which -0 comes before +0.
bool Precedes(const Literal& left, const Literal& right) {
  const auto* number = std::get_if<double>(&left);
  if (number == nullptr || left != right) return left < right;
  return std::signbit(*number) && !std::signbit(std::get<double>(right));
}

PartitionSummary Summarise(std::span<const ManifestEntry> entries, size_t index, const Type& type) {
  PartitionSummary summary{.contains_null = false, .contains_nan = false};
  const Literal* least = nullptr;
  const Literal* greatest = nullptr;
  for (const ManifestEntry& entry : entries) {
    const Literal& value = entry.file.partition[index];
    if (std::holds_alternative<std::monostate>(value)) {
      summary.contains_null = true;
    } else if (const auto* number = std::get_if<double>(&value);
               number != nullptr && std::isnan(*number)) {
      summary.contains_nan = true;
    } else {
      if (least == nullptr || Precedes(value, *least)) least = &value;
      if (greatest == nullptr || Precedes(*greatest, value)) greatest = &value;
    }
  }
  if (least != nullptr) summary.lower_bound = EncodeLiteral(type, *least);
  if (greatest != nullptr) summary.upper_bound = EncodeLiteral(type, *greatest);
  return summary;
}

ManifestFile Describe(const Snapshot& snapshot, std::span<const ManifestEntry> entries,
                      std::span<const Field> tuple) {
  ManifestFile file{.spec_id = entries.front().file.spec_id,
                    .holds_deletes = entries.front().file.content != DataFile::Content::kData,
                    .sequence_number = snapshot.sequence_number,
                    .min_sequence_number = snapshot.sequence_number,
                    .added_snapshot_id = snapshot.id};
  for (const ManifestEntry& entry : entries) {
    ManifestFile::Count* count = entry.status == Status::kAdded ? &file.added : &file.deleted;
    if (entry.status == Status::kExisting) {
      count = &file.existing;
      file.min_sequence_number = std::min(file.min_sequence_number, entry.file.sequence_number);
    }
    ++count->files;
    count->rows += entry.file.record_count;
  }
  for (size_t i = 0; i < tuple.size(); ++i)
    file.partitions.push_back(Summarise(entries, i, tuple[i].type));
  return file;
}

avro::Header HeaderFor(const Schema& schema, const PartitionSpec& spec, const ManifestFile& file,
                       int format_version) {
  return {{"format-version", std::to_string(format_version)},
          {"content", file.holds_deletes ? "deletes" : "data"},
          {"schema", SchemaJson(schema)},
          {"schema-id", std::to_string(schema.id)},
          {"partition-spec", PartitionFieldsJson(spec)},
          {"partition-spec-id", std::to_string(spec.id)}};
}

/// Readers may bind the spec in a manifest's header to the schema there.
const Schema& SchemaFor(const TableMetadata& table, const PartitionSpec& spec) {
  if (spec.BindsTo(table.CurrentSchema())) return table.CurrentSchema();
  const auto found = std::ranges::find_if(
      table.schemas, [&](const Schema& schema) { return spec.BindsTo(schema); });
  return found != table.schemas.end() ? *found : table.CurrentSchema();
}

std::unexpected<Error> PartitionMismatch(const DataFile& file) {
  return Fail(Code::kUnsupported,
              Format("the partition of {} does not fit the table's partition spec {}", file.path,
                     file.spec_id));
}

}  // namespace

Result<std::vector<EncodedManifest>> EncodeManifests(const TableMetadata& table,
                                                     const Snapshot& snapshot,
                                                     std::span<const ManifestEntry> entries) {
  const int version = std::max(table.format_version, 2);
  std::vector<EncodedManifest> manifests;
  while (!entries.empty()) {
    const PartitionSpec* spec = table.FindSpec(entries.front().file.spec_id);
    if (spec == nullptr) return PartitionMismatch(entries.front().file);
    const std::vector<Field> tuple = PartitionTupleFields(table, *spec);
    RecordWriter writer{version, tuple};
    size_t count = 0;
    for (; count < entries.size() && writer.out.bytes().size() < kMaxManifestBytes; ++count) {
      const DataFile& file = entries[count].file;
      if (!std::ranges::equal(tuple, file.partition, IsValueOf, &Field::type))
        return PartitionMismatch(file);
      WriteEntry(writer, entries[count]);
    }
    EncodedManifest& manifest =
        manifests.emplace_back(Describe(snapshot, entries.first(count), tuple));
    DataFile sample;
    manifest.bytes = avro::WriteContainer(
        writer.Schema("manifest_entry", StoredEntry<DataFile>{Status::kAdded, {}, {}, {}, sample}),
        HeaderFor(SchemaFor(table, *spec), *spec, manifest.description, version),
        static_cast<int64_t>(count), writer.out.bytes());
    manifest.description.length = std::ssize(manifest.bytes);
    entries = entries.subspan(count);
  }
  return manifests;
}

}  // namespace podium::iceberg
