#include <algorithm>
#include <cmath>

#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/avro/schema.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/manifests/manifest.h"
#include "tables/iceberg/manifests/manifest_fields.h"
#include "tables/iceberg/schema_json.h"

namespace podium::iceberg {
namespace {

using Status = ManifestEntry::Status;

/// Before compression. Keeps every manifest well inside the limits on reading.
constexpr size_t kMaxManifestBytes = size_t{16} << 20;

void EncodeValue(avro::Encoder& out, const Type& type, const Literal& value) {
  if (!out.Optional(!std::holds_alternative<std::monostate>(value))) return;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    out.Long(*integer);
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    out.Fixed(ToBigEndian(*unscaled, avro::DecimalBytes(type.precision)));
  } else if (type.kind == Kind::kString || type.kind == Kind::kBinary) {
    out.Bytes(std::get<std::string>(value));
  } else {
    out.Fixed(EncodeLiteral(type, value));
  }
}

template <typename T, typename Write>
void EncodeMetric(avro::Encoder& out, const std::map<int, T>& metric, Write write) {
  if (!out.Optional(!metric.empty())) return;
  out.Items(metric, [&](const auto& entry) {
    out.Long(entry.first);
    (out.*write)(entry.second);
  });
}

template <typename T>
void EncodeNumbers(avro::Encoder& out, const std::vector<T>& numbers) {
  if (out.Optional(!numbers.empty())) out.Items(numbers, [&](T number) { out.Long(number); });
}

void EncodeFile(avro::Encoder& out, const DataFile& file, std::span<const Field> tuple) {
  out.Long(static_cast<int>(file.content));
  out.Bytes(file.path);
  out.Bytes(file.format);
  for (size_t i = 0; i < tuple.size(); ++i) EncodeValue(out, tuple[i].type, file.partition[i]);
  out.Long(file.record_count);
  out.Long(file.size_bytes);
  for (const auto* counts :
       {&file.column_sizes, &file.value_counts, &file.null_counts, &file.nan_counts}) {
    EncodeMetric(out, *counts, &avro::Encoder::Long);
  }
  EncodeMetric(out, file.lower_bounds, &avro::Encoder::Bytes);
  EncodeMetric(out, file.upper_bounds, &avro::Encoder::Bytes);
  out.Optional(false);  // No key metadata.
  EncodeNumbers(out, file.split_offsets);
  EncodeNumbers(out, file.equality_ids);
  if (out.Optional(file.sort_order_id.has_value())) out.Long(*file.sort_order_id);
  if (out.Optional(file.referenced_data_file.has_value())) out.Bytes(*file.referenced_data_file);
}

void EncodeEntry(avro::Encoder& out, const ManifestEntry& entry, std::span<const Field> tuple) {
  const bool inherits = entry.status == Status::kAdded;
  out.Long(static_cast<int>(entry.status));
  out.Optional(true);
  out.Long(entry.snapshot_id);
  if (out.Optional(!inherits)) out.Long(entry.file.sequence_number);
  if (out.Optional(!inherits && entry.file_sequence_number)) out.Long(*entry.file_sequence_number);
  EncodeFile(out, entry.file, tuple);
}

/// The last fields of an entry's file, from format version 3.
void EncodeRowIdAndRange(avro::Encoder& out, const DataFile& file) {
  out.OptionalLong(file.first_row_id);
  out.OptionalLong(file.content_offset);
  out.OptionalLong(file.content_size);
}

/// Iceberg's order, in which -0 comes before +0.
bool Precedes(const Literal& left, const Literal& right) {
  const auto* number = std::get_if<double>(&left);
  if (number == nullptr || left != right) return left < right;
  return std::signbit(*number) && !std::signbit(std::get<double>(right));
}

PartitionSummary Summarise(std::span<const ManifestEntry> entries, size_t index, const Type& type) {
  PartitionSummary summary{.contains_nan = false};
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

std::unexpected<Error> Misfit(const DataFile& file) {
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
    if (spec == nullptr) return Misfit(entries.front().file);
    const std::vector<Field> tuple = PartitionTupleFields(table, *spec);
    avro::Encoder out;
    size_t count = 0;
    for (; count < entries.size() && out.bytes().size() < kMaxManifestBytes; ++count) {
      const DataFile& file = entries[count].file;
      if (!std::ranges::equal(tuple, file.partition, IsValueOf, &Field::type)) return Misfit(file);
      EncodeEntry(out, entries[count], tuple);
      if (version >= 3) EncodeRowIdAndRange(out, file);
    }
    EncodedManifest& manifest =
        manifests.emplace_back(Describe(snapshot, entries.first(count), tuple));
    manifest.bytes = avro::WriteContainer(
        ManifestSchema(tuple, version),
        HeaderFor(SchemaFor(table, *spec), *spec, manifest.description, version),
        static_cast<int64_t>(count), out.bytes());
    manifest.description.length = std::ssize(manifest.bytes);
    entries = entries.subspan(count);
  }
  return manifests;
}

}  // namespace podium::iceberg
