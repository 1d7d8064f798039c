#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/manifests/decoded_files.h"
#include "tables/iceberg/manifests/records.h"

namespace podium::iceberg {
namespace {

ManifestFile DecodeManifestFile(avro::Decoder& in, const avro::Node& record) {
  constexpr ManifestFile::Count kUnread{-1, -1};
  ManifestFile file{.added = kUnread, .existing = kUnread, .deleted = kUnread};
  RecordReader{in}.Read(record, file);
  for (ManifestFile::Count* count : {&file.added, &file.existing, &file.deleted}) {
    file.has_counts &= count->files >= 0 && count->rows >= 0;
    *count = {std::max<int64_t>(count->files, 0), std::max<int64_t>(count->rows, 0)};
  }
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
  const auto decode = [&](std::string_view bytes) {
    return Within("cannot read the manifest list " + snapshot.manifest_list,
                  DecodeList(bytes, snapshot));
  };
  const auto size_of = [](const ManifestFile& file) {
    return sizeof(file) + file.path.size() + (file.partitions.size() * sizeof(PartitionSummary));
  };
  return *PODIUM_TRY(ReadDecoded<ManifestFile>(store, snapshot.manifest_list,
                                               std::to_string(snapshot.id), decode, size_of));
}

std::string EncodeManifestList(const Snapshot& snapshot, std::span<const ManifestFile> manifests) {
  const int version = snapshot.first_row_id ? 3 : 2;
  RecordWriter writer{version};
  for (const ManifestFile& file : manifests) {
    PODIUM_CHECK(file.has_counts);
    writer.Write(file);
  }
  avro::Header header = {
      {"format-version", std::to_string(version)},
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"sequence-number", std::to_string(snapshot.sequence_number)},
  };
  if (snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  return avro::WriteContainer(writer.Schema("manifest_file", ManifestFile()), std::move(header),
                              std::ssize(manifests), writer.out.bytes());
}

}  // namespace podium::iceberg
