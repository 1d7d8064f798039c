#include "tables/iceberg/manifests/manifest_list.h"

#include "base/text.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/manifests/manifest_fields.h"

namespace podium::iceberg {
namespace {

using namespace field_id;

PartitionSummary DecodeSummary(avro::Decoder& in, const avro::Node& record) {
  PartitionSummary summary;
  in.Fields(record, [&](int id, const avro::Node& type) {
    if (id == kContainsNull || id == kContainsNan) {
      const Literal value = in.Primitive(type);
      const bool* flag = std::get_if<bool>(&value);
      if (id == kContainsNull) summary.contains_null = flag == nullptr || *flag;
      if (id == kContainsNan && flag != nullptr) summary.contains_nan = *flag;
    } else if (id == kLowerBound || id == kUpperBound) {
      (id == kLowerBound ? summary.lower_bound : summary.upper_bound) = in.Bytes(type);
    } else {
      in.Skip(type);
    }
  });
  return summary;
}

ManifestFile DecodeManifestFile(avro::Decoder& in, const avro::Node& record) {
  constexpr int kCountFields = 6;
  ManifestFile file;
  int counts = 0;
  in.Fields(record, [&](int id, const avro::Node& type) {
    const auto count = [&](std::optional<int64_t> value) {
      if (value >= 0) ++counts;
      return value.value_or(0);
    };
    switch (id) {
      case kManifestPath:
        file.path = in.Bytes(type).value_or("");
        break;
      case kManifestLength:
        file.length = in.Long(type).value_or(0);
        break;
      case kSpecId:
        file.spec_id = in.Int(type);
        break;
      case kManifestContent:
        file.holds_deletes = in.Int(type).value_or(0) != 0;
        break;
      case kManifestSequenceNumber:
        file.sequence_number = in.Long(type).value_or(0);
        break;
      case kMinSequenceNumber:
        file.min_sequence_number = in.Long(type).value_or(0);
        break;
      case kAddedSnapshotId:
        file.added_snapshot_id = in.Long(type).value_or(0);
        break;
      case kAddedFiles:
        file.added.files = count(in.Int(type));
        break;
      case kExistingFiles:
        file.existing.files = count(in.Int(type));
        break;
      case kDeletedFiles:
        file.deleted.files = count(in.Int(type));
        break;
      case kAddedRows:
        file.added.rows = count(in.Long(type));
        break;
      case kExistingRows:
        file.existing.rows = count(in.Long(type));
        break;
      case kDeletedRows:
        file.deleted.rows = count(in.Long(type));
        break;
      case kPartitions:
        in.Items(type, [&](const avro::Node& item) {
          file.partitions.push_back(DecodeSummary(in, item));
          if (file.partitions.size() > avro::kMaxSchemaNodes)
            in.Reject("too many partition fields");
        });
        break;
      case kManifestFirstRowId:
        file.first_row_id = in.Long(type);
        break;
      case kManifestKeyMetadata:
        if (!in.Bytes(type).value_or("").empty()) {
          in.Reject("encrypted manifests are not supported", Code::kUnsupported);
        }
        break;
      default:
        in.Skip(type);
    }
  });
  file.has_counts = counts == kCountFields;
  if (file.path.empty() || !file.spec_id) in.Reject("a manifest has no path or no spec id");
  return file;
}

Result<std::vector<ManifestFile>> DecodeList(std::string_view bytes, const Snapshot& snapshot) {
  const avro::Container container = PODIUM_TRY(avro::ReadContainer(bytes));
  std::vector<ManifestFile> manifests;
  PODIUM_TRY(container.ForEach([&](avro::Decoder& in, const avro::Node& record) {
    manifests.push_back(DecodeManifestFile(in, record));
  }));
  // A file that was cut after its header is still valid Avro.
  if (manifests.empty() && FindNumber(snapshot.summary, "total-data-files") > 0) {
    return Fail(Code::kCorrupt, "it is empty, but its snapshot has data files");
  }
  return manifests;
}

void EncodeManifestFile(avro::Encoder& out, const ManifestFile& file, int format_version) {
  PODIUM_CHECK(file.has_counts && file.spec_id);
  out.Bytes(file.path);
  for (const int64_t number :
       {file.length, int64_t{*file.spec_id}, int64_t{file.holds_deletes}, file.sequence_number,
        file.min_sequence_number, file.added_snapshot_id, file.added.files, file.existing.files,
        file.deleted.files, file.added.rows, file.existing.rows, file.deleted.rows}) {
    out.Long(number);
  }
  if (out.Optional(!file.partitions.empty())) {
    out.Items(file.partitions, [&](const PartitionSummary& summary) {
      out.Bool(summary.contains_null);
      if (out.Optional(summary.contains_nan.has_value())) out.Bool(*summary.contains_nan);
      if (out.Optional(summary.lower_bound.has_value())) out.Bytes(*summary.lower_bound);
      if (out.Optional(summary.upper_bound.has_value())) out.Bytes(*summary.upper_bound);
    });
  }
  out.Optional(false);  // No key metadata.
  if (format_version >= 3) out.OptionalLong(file.first_row_id);
}

}  // namespace

Result<std::vector<ManifestFile>> ReadManifestList(storage::ObjectStore& store,
                                                   const Snapshot& snapshot) {
  if (snapshot.manifest_list.empty()) {
    std::vector<ManifestFile> manifests;
    manifests.reserve(snapshot.manifests.size());
    for (const std::string& path : snapshot.manifests) {
      manifests.push_back({.path = path, .added_snapshot_id = snapshot.id, .has_counts = false});
    }
    return manifests;
  }
  const std::string bytes = PODIUM_TRY(storage::ReadChecked(store, snapshot.manifest_list));
  auto manifests = DecodeList(bytes, snapshot);
  if (manifests) return manifests;
  return Within(Format("cannot read the manifest list {}", snapshot.manifest_list),
                manifests.error());
}

std::string EncodeManifestList(const Snapshot& snapshot, std::span<const ManifestFile> manifests) {
  avro::Encoder out;
  const int version = snapshot.first_row_id ? 3 : 2;
  for (const ManifestFile& file : manifests) EncodeManifestFile(out, file, version);
  avro::Header header = {
      {"format-version", std::to_string(version)},
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"sequence-number", std::to_string(snapshot.sequence_number)},
  };
  if (snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  return avro::WriteContainer(ManifestListSchema(version), std::move(header), std::ssize(manifests),
                              out.bytes());
}

}  // namespace podium::iceberg
