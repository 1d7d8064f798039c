#include <algorithm>

#include "base/text.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/manifests/manifest.h"
#include "tables/iceberg/manifests/manifest_fields.h"

namespace podium::iceberg {
namespace {

using namespace field_id;
using avro::Node;

std::string ToUpper(std::string text) {
  for (char& c : text) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return text;
}

/// Decodes the entries of one manifest.
class EntryReader {
 public:
  EntryReader(avro::Decoder& in, const ManifestFile& manifest, const PartitionSpec& spec,
              std::span<const Field> tuple)
      : in_(in), manifest_(manifest), spec_(spec), tuple_(tuple) {}

  ManifestEntry Read(const Node& record) {
    ManifestEntry entry{.file = {.spec_id = spec_.id, .record_count = -1, .size_bytes = -1}};
    int status = -1;
    std::optional<int64_t> snapshot_id;
    std::optional<int64_t> sequence_number;
    in_.Fields(record, [&](int id, const Node& type) {
      switch (id) {
        case kStatus:
          status = in_.Int(type).value_or(-1);
          break;
        case kSnapshotId:
          snapshot_id = in_.Long(type);
          break;
        case kSequenceNumber:
          sequence_number = in_.Long(type);
          break;
        case kFileSequenceNumber:
          entry.file_sequence_number = in_.Long(type);
          break;
        case kDataFile:
          in_.Fields(type,
                     [&](int part, const Node& node) { ReadFileField(part, node, entry.file); });
          break;
        default:
          in_.Skip(type);
      }
    });
    entry.status = Enumerated(status, ManifestEntry::Status::kDeleted, "status");
    entry.snapshot_id = snapshot_id.value_or(manifest_.added_snapshot_id);
    if (entry.status == ManifestEntry::Status::kDeleted) return entry;

    // Everything in a manifest of format version 1 has sequence number 0.
    if (entry.status == ManifestEntry::Status::kAdded || manifest_.sequence_number == 0) {
      sequence_number = sequence_number.value_or(manifest_.sequence_number);
      entry.file_sequence_number = entry.file_sequence_number.value_or(manifest_.sequence_number);
    }
    if (!sequence_number) in_.Reject("an existing file has no sequence number");
    entry.file.sequence_number = sequence_number.value_or(0);
    Check(entry.file);
    return entry;
  }

 private:
  template <typename Enum>
  Enum Enumerated(int value, Enum last, std::string_view what) {
    if (value >= 0 && value <= static_cast<int>(last)) return static_cast<Enum>(value);
    in_.Reject(Format("an entry has no valid {}", what));
    return last;
  }

  void ReadFileField(int id, const Node& type, DataFile& file) {
    switch (id) {
      case kContent:
        file.content =
            Enumerated(in_.Int(type).value_or(0), DataFile::Content::kEqualityDeletes, "content");
        break;
      case kFilePath:
        file.path = in_.Bytes(type).value_or("");
        break;
      case kFileFormat:
        file.format = ToUpper(in_.Bytes(type).value_or(""));
        break;
      case kPartition:
        file.partition = ReadPartition(type);
        break;
      case kRecordCount:
        file.record_count = in_.Long(type).value_or(-1);
        break;
      case kFileSize:
        file.size_bytes = in_.Long(type).value_or(-1);
        break;
      case kColumnSizes:
        ReadMetric(type, file.column_sizes, &avro::Decoder::Long);
        break;
      case kValueCounts:
        ReadMetric(type, file.value_counts, &avro::Decoder::Long);
        break;
      case kNullCounts:
        ReadMetric(type, file.null_counts, &avro::Decoder::Long);
        break;
      case kNanCounts:
        ReadMetric(type, file.nan_counts, &avro::Decoder::Long);
        break;
      case kLowerBounds:
        ReadMetric(type, file.lower_bounds, &avro::Decoder::Bytes);
        break;
      case kUpperBounds:
        ReadMetric(type, file.upper_bounds, &avro::Decoder::Bytes);
        break;
      case kSplitOffsets:
        in_.Items(type, [&](const Node& item) {
          file.split_offsets.push_back(in_.Long(item).value_or(0));
        });
        break;
      case kEqualityIds:
        in_.Items(type, [&](const Node& item) {
          file.equality_ids.push_back(in_.Int(item).value_or(0));
        });
        break;
      case kSortOrderId:
        file.sort_order_id = in_.Int(type);
        break;
      case kReferencedDataFile:
        file.referenced_data_file = in_.Bytes(type);
        break;
      case kFirstRowId:
        file.first_row_id = in_.Long(type);
        break;
      case kContentOffset:
        file.content_offset = in_.Long(type);
        break;
      case kContentSize:
        file.content_size = in_.Long(type);
        break;
      case kKeyMetadata:
        if (!in_.Bytes(type).value_or("").empty()) {
          in_.Reject("encrypted files are not supported", Code::kUnsupported);
        }
        break;
      default:
        in_.Skip(type);
    }
  }

  /// An array of records that hold a column's id and then its value.
  template <typename T>
  void ReadMetric(const Node& array, std::map<int, T>& metric,
                  std::optional<T> (avro::Decoder::*read)(const Node&)) {
    in_.Items(array, [&](const Node& pair) {
      if (pair.kind != Node::Kind::kRecord || pair.children.size() != 2) {
        in_.Reject("a column metric is not a key and a value");
        return;
      }
      const std::optional<int> column = in_.Int(*pair.children[0].node);
      std::optional<T> value = (in_.*read)(*pair.children[1].node);
      if (column && value) metric.emplace_hint(metric.end(), *column, *std::move(value));
    });
  }

  Partition ReadPartition(const Node& record) {
    Partition partition(tuple_.size());
    size_t position = 0;
    size_t found = 0;
    in_.Fields(record, [&](int id, const Node& type) {
      // The oldest writers gave these fields no ids.
      const size_t index =
          id < 0 ? position : std::ranges::find(tuple_, id, &Field::id) - tuple_.begin();
      ++position;
      if (index >= tuple_.size()) {
        in_.Skip(type);
        return;
      }
      partition[index] = in_.Primitive(type);
      ++found;
    });
    if (found != tuple_.size()) in_.Reject("a partition lacks a field of its spec");
    return partition;
  }

  /// An unknown transform may give values of any type.
  [[nodiscard]] bool FitsSpec(const Partition& partition) const {
    if (partition.size() != tuple_.size()) return false;
    for (size_t i = 0; i < tuple_.size(); ++i) {
      const bool is_known = spec_.fields[i].transform.kind != Transform::Kind::kUnknown;
      if (is_known && !IsValueOf(tuple_[i].type, partition[i])) return false;
    }
    return true;
  }

  void Check(const DataFile& file) {
    if (file.path.empty() || file.record_count < 0 || file.size_bytes < 0) {
      in_.Reject("a file has no path, no row count or no size");
    }
    if ((file.content != DataFile::Content::kData) != manifest_.holds_deletes) {
      in_.Reject("it mixes data files and delete files");
    }
    if (file.content == DataFile::Content::kEqualityDeletes && file.equality_ids.empty()) {
      in_.Reject("an equality delete file names no columns");
    }
    if (!FitsSpec(file.partition)) in_.Reject("a partition does not fit its spec");
    if (file.IsDeletionVector() &&
        (file.content != DataFile::Content::kPositionDeletes || !file.referenced_data_file ||
         file.content_offset < 0 || file.content_size < 0)) {
      in_.Reject("a deletion vector names no data file or no place in its own");
    }
  }

  avro::Decoder& in_;
  const ManifestFile& manifest_;
  const PartitionSpec& spec_;
  std::span<const Field> tuple_;
};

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
    ManifestEntry entry = EntryReader(in, manifest, *spec, tuple).Read(record);
    if (entry.status != ManifestEntry::Status::kDeleted) entries.push_back(std::move(entry));
  }));
  if (manifest.first_row_id && !manifest.holds_deletes)
    InheritRowIds(*manifest.first_row_id, entries);
  return entries;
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

Result<std::vector<ManifestEntry>> ReadManifest(storage::ObjectStore& store,
                                                const TableMetadata& table,
                                                const ManifestFile& manifest) {
  const std::string bytes = PODIUM_TRY(storage::ReadChecked(store, manifest.path));
  auto entries = Decode(bytes, table, manifest);
  if (entries) return entries;
  return Within(Format("cannot read the manifest {}", manifest.path), entries.error());
}

}  // namespace podium::iceberg
