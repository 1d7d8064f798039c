#include "tables/iceberg/commit/attempt.h"

#include <charconv>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "base/time.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/commit/history.h"
#include "tables/iceberg/commit/rebase.h"
#include "tables/iceberg/compression.h"

namespace podium::iceberg {
namespace {

Result<void> CheckWritable(const TableMetadata& table) {
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      if (field.transform.kind != Transform::Kind::kUnknown) continue;
      return Fail(Code::kUnsupported,
                  Format("the table is partitioned by `{}`, which Podium cannot write",
                         Abbreviate(field.transform.spelling, 60)),
                  "write it with the engine that partitioned it");
    }
  }
  if (table.format_version >= 2) return {};
  return Fail(Code::kUnsupported,
              Format("the table has Iceberg format version {}, and Podium writes only 2 and 3",
                     table.format_version),
              "set its format-version property to 2 with the engine that wrote it");
}

/// Gives each data manifest that has no ids yet a range wide enough for all of its rows.
void AssignRowIds(const TableMetadata& table, std::vector<ManifestFile>& manifests,
                  Snapshot& snapshot) {
  int64_t next_id = table.next_row_id;
  for (ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes || manifest.first_row_id) continue;
    manifest.first_row_id = next_id;
    next_id += manifest.added.rows + manifest.existing.rows;
  }
  snapshot.first_row_id = table.next_row_id;
  snapshot.added_rows = next_id - table.next_row_id;
}

std::set<int64_t> SnapshotsLeftOutOfDraft(const TableChange& change) {
  std::set<int64_t> ids;
  if (!change.base) return ids;
  for (const Snapshot& snapshot : change.base->metadata.snapshots) ids.insert(snapshot.id);
  for (const Snapshot& snapshot : change.draft.snapshots) ids.erase(snapshot.id);
  return ids;
}

void LogPreviousVersion(TableMetadata& next, const TableVersion& previous) {
  if (next.location == previous.metadata.location) {
    next.metadata_log.push_back({previous.metadata.last_updated_ms, previous.metadata_location});
  } else {
    // Other engines delete the files that fall off this log, and these belong to the original.
    next.metadata_log.clear();
  }
}

/// The table as readers will find it in `json`. What they could not read must fail here instead.
/// Beside text that is not UTF-8, only a new schema or partitioning can be that.
Result<TableMetadata> AsRead(TableMetadata table, std::string_view json,
                             const TableVersion* previous) {
  const bool is_known = previous != nullptr && table.schemas == previous->metadata.schemas &&
                        table.specs == previous->metadata.specs && IsUtf8(json);
  if (is_known) return table;
  return Within("the new metadata would be unreadable", ParseMetadata(json));
}

}  // namespace

std::string NextMetadataName(std::string_view previous, std::string_view uuid) {
  std::string_view name = previous.substr(previous.rfind('/') + 1);
  if (name.starts_with('v')) name.remove_prefix(1);
  uint32_t number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return Format("{:05}-{}.metadata.json", previous.empty() ? 0 : int64_t{number} + 1, uuid);
}

Result<TableVersion> Attempt::Stage(const TableChange& change, const TableVersion* current) {
  const TableMetadata& before = current != nullptr ? current->metadata : change.draft;
  PODIUM_TRY(CheckWritable(before));
  PODIUM_TRY(CheckWritable(change.draft));
  TableMetadata next = current != nullptr ? PODIUM_TRY(Rebase(change, before)) : change.draft;

  if (current != nullptr) LogPreviousVersion(next, *current);
  if (may_redate_) RedateFutureCommits(next, WallClock() / 1000);

  const std::set<int> unbound_specs = UnboundSpecs(before, next);
  Snapshot snapshot = NextSnapshot(next);
  FileChanges files = PODIUM_TRY(PlanFileChanges(store_, next, change, snapshot.id, unbound_specs));
  PODIUM_TRY(WriteSnapshot(next, std::move(files), snapshot));
  MakeCurrent(next, std::move(snapshot));

  if (const std::set<int64_t> left_out = SnapshotsLeftOutOfDraft(change); !left_out.empty()) {
    ExpireSnapshots(next, left_out);
    ForgetVersionsBeforeSnapshots(next);
  }
  // Dropping a spec reads the new snapshot's manifest list.
  if (!unbound_specs.empty()) PODIUM_TRY(Flush());
  PODIUM_TRY(DropSpecs(store_, next, unbound_specs));
  PODIUM_TRY(ApplyRetention(next));

  std::string bytes = SerializeMetadata(next);
  next = PODIUM_TRY(AsRead(std::move(next), bytes, current));
  const bool is_packed = CommitsOften(next);
  if (is_packed) bytes = Gzip(bytes);
  // Readers tell a packed file by its name.
  const std::string name =
      NextMetadataName(current != nullptr ? current->metadata_location : "",
                       storage::UuidForBytes(bytes) + (is_packed ? ".gz" : ""));
  std::string location = Add(next, name, std::move(bytes));
  return TableVersion{std::move(location), std::move(next)};
}

Result<void> Attempt::Flush() {
  for (const storage::NewFile& file : unwritten_) written_.push_back(file.location);
  return store_.WriteAll(std::exchange(unwritten_, {}));
}

void Attempt::Discard() {
  // A file that stays is only an orphan.
  for (const std::string& location : written_) std::ignore = store_.Remove(location);
  written_.clear();
}

Result<void> Attempt::WriteSnapshot(const TableMetadata& table, FileChanges files,
                                    Snapshot& snapshot) {
  // The name tells them from the files of another engine's unfinished commit.
  const auto id_for = [](std::string_view bytes) {
    return "podium-" + storage::UuidForBytes(bytes);
  };
  std::vector<ManifestFile> manifests;
  for (const std::vector<ManifestEntry>& entries : files.to_write) {
    std::vector<EncodedManifest> encoded = PODIUM_TRY(EncodeManifests(table, snapshot, entries));
    for (auto& [description, bytes] : encoded) {
      const std::string name = Format("{}-m{}.avro", id_for(bytes), manifests.size());
      description.path = Add(table, name, std::move(bytes));
      manifests.push_back(std::move(description));
    }
  }
  manifests.append_range(files.kept);
  if (table.format_version >= 3) AssignRowIds(table, manifests, snapshot);
  snapshot.summary = std::move(files.summary);
  if (!may_redate_) NoteTrueTime(snapshot, WallClock() / 1000);
  const std::string list = EncodeManifestList(snapshot, manifests);
  snapshot.manifest_list = Add(table, Format("snap-{}-{}.avro", snapshot.id, id_for(list)), list);
  return {};
}

std::string Attempt::Add(const TableMetadata& table, std::string_view name, std::string bytes) {
  std::string_view root = table.location;
  while (root.ends_with('/')) root.remove_suffix(1);
  unwritten_.push_back(
      {.location = Format("{}/metadata/{}", root, name), .bytes = std::move(bytes)});
  return unwritten_.back().location;
}

}  // namespace podium::iceberg
