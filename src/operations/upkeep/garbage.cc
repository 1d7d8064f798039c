#include "operations/upkeep/garbage.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "io/storage/local_store.h"
#include "tables/iceberg/manifests/manifest.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/integrity/catalog_check.h"
#include "tables/lake/locks/reader_mark.h"
#include "tables/lake/read/row_cache.h"
#include "tables/publish/publish.h"

namespace podium::upkeep {
namespace {

namespace fs = std::filesystem;
using storage::StoredFile;

/// A query reads metadata only as it starts.
constexpr Micros kPlanningTime = kMinute;

/// A process that has been reading for longer is taken to be stuck.
constexpr Micros kLongestRead = 3 * kDay;

/// Between the clocks of several machines.
constexpr Micros kClockSkew = 10 * kMinute;

/// Hadoop keeps a checksum `.NAME.crc` beside each file, which shares its fate.
std::string SubjectOf(const StoredFile& file) {
  const std::string name = FileNameOf(file.location);
  return name.starts_with('.') && name.ends_with(".crc") ? name.substr(1, name.size() - 5) : name;
}

bool IsMetadataFile(std::string_view name) { return name.contains(".metadata.json"); }

/// Whatever else is in a table's folder is someone's own.
bool IsTableFile(std::string_view name) {
  return IsMetadataFile(name) ||
         std::ranges::any_of(std::array{".parquet", ".avro", ".orc", ".puffin", ".stats"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

/// Another engine's Avro file could be one of rows, which only the manifests would name.
bool IsNamedForPlanning(std::string_view name) {
  return IsMetadataFile(name) || (name.ends_with(".avro") && IsNamedByPodium(name));
}

/// Files of rows wait longer and are many more, so they have a note of their own.
std::string NoteName(const lake::TableName& table, bool for_planning) {
  return table.ToString() + (for_planning ? ".metadata" : "");
}

std::map<std::string, UnusedTimes> ReadUnused(const step::Context& context,
                                              const lake::TableName& table, FileScope scope) {
  std::map<std::string, UnusedTimes> notes;
  for (const bool for_planning : {true, false}) {
    if (!for_planning && scope == FileScope::kMetadata) continue;
    std::istringstream in = ReadNote(context, NoteName(table, for_planning));
    for (UnusedTimes times; in >> times.noticed;) {
      times.last_current = times.noticed;
      if (in.peek() == ',') in.ignore() >> times.last_current;
      if (std::string name; std::getline(in >> std::ws, name)) notes[name] = times;
    }
  }
  return notes;
}

void WriteUnused(const step::Context& context, const lake::TableName& table,
                 const Garbage& garbage) {
  // A line that is cut short names no file.
  std::string of_planning;
  std::string of_rows;
  for (const auto& [name, times] : garbage.unused) {
    (IsNamedForPlanning(name) ? of_planning : of_rows) +=
        Format("{},{} {}\n", times.noticed, times.last_current, name);
  }
  WriteNote(context, NoteName(table, true), of_planning);
  if (garbage.scope == FileScope::kAll) WriteNote(context, NoteName(table, false), of_rows);
}

/// A write of Podium's that began before this can no longer commit.
Micros LastChangeOfRows(const iceberg::TableMetadata& table) {
  for (const iceberg::Snapshot* snapshot : table.Ancestry()) {
    if (lake::ValueOf(snapshot->summary, "operation") != "replace") {
      return snapshot->timestamp_ms * 1000;
    }
  }
  return 0;
}

/// No snapshot that has expired was current after this.
Micros EndOfExpiredHistory(const iceberg::TableMetadata& table) {
  if (table.snapshot_log.empty()) return table.last_updated_ms * 1000;
  const iceberg::SnapshotLogEntry& first = table.snapshot_log.front();
  const iceberg::Snapshot* snapshot = table.FindSnapshot(first.snapshot_id);
  return snapshot != nullptr && !snapshot->parent_id ? 0 : first.timestamp_ms * 1000;
}

/// No metadata file that has left the log was current after this.
Micros EndOfForgottenVersions(const iceberg::TableMetadata& table) {
  const auto& log = table.metadata_log;
  return (log.empty() ? table.last_updated_ms : log.front().timestamp_ms) * 1000;
}

/// A listing that leaves out the current manifest list is not whole, and would leave erased rows
/// behind unnoticed.
Result<void> CheckListing(const StoredFiles& files, const std::string& folder,
                          const iceberg::TableMetadata& table) {
  const iceberg::Snapshot* current = table.CurrentSnapshot();
  if (current == nullptr || !current->manifest_list.starts_with(folder + "/") ||
      std::ranges::contains(files, current->manifest_list, &StoredFile::location)) {
    return {};
  }
  return Fail(Code::kIo, Format("the listing of {} lacks {}", folder, current->manifest_list),
              "run again");
}

}  // namespace

std::string FileNameOf(std::string_view location) {
  return std::string(location.substr(location.rfind('/') + 1));
}

Result<FileNames> ReachableFiles(storage::ObjectStore& store, const iceberg::TableVersion& version,
                                 FileScope scope) {
  const iceberg::TableMetadata& table = version.metadata;
  FileNames names = {FileNameOf(version.metadata_location)};
  for (const auto& entry : table.metadata_log) names.insert(FileNameOf(entry.metadata_file));
  for (const auto* list : {&table.statistics, &table.partition_statistics}) {
    for (const iceberg::StatisticsFile& file : *list) {
      // Its members are kept as JSON, and one of the strings is its path.
      for (const std::string& text : Split(file.other, "\"")) names.insert(FileNameOf(text));
    }
  }
  FileNames manifests_read;
  for (const iceberg::Snapshot& snapshot : table.snapshots) {
    names.insert(FileNameOf(snapshot.manifest_list));
    const auto manifests = PODIUM_TRY(iceberg::ReadManifestList(store, snapshot));
    for (const iceberg::ManifestFile& manifest : manifests) {
      names.insert(FileNameOf(manifest.path));
      if (scope == FileScope::kMetadata || !manifest.MayHaveLiveFiles() ||
          !manifests_read.insert(manifest.path).second)
        continue;
      const auto entries = PODIUM_TRY(iceberg::ReadManifest(store, table, manifest));
      for (const iceberg::ManifestEntry& entry : *entries)
        names.insert(FileNameOf(entry.file.path));
    }
  }
  return names;
}

bool IsNamedByPodium(std::string_view name) {
  return name.contains("-0_0-0-0_") || name.contains("podium-") ||
         (name.find("-deletes.") == 36 && name[8] == '-');
}

bool IsInsideLake(const lake::Lake& lake, const std::string& folder) {
  const std::string root = storage::LocalPath(lake.store().Root());
  const std::string path = storage::LocalPath(folder);
  if (!path.starts_with(root + "/")) return false;
  std::error_code ignored;
  return !root.starts_with('/') ||
         fs::weakly_canonical(path, ignored) ==
             fs::weakly_canonical(root, ignored) / path.substr(root.size() + 1);
}

Result<StoredFiles> UnusedFiles(lake::Lake& lake, const iceberg::TableVersion& version,
                                FileScope scope) {
  const std::string folder = lake.Resolve(version.metadata.location);
  const bool is_all = scope == FileScope::kAll;
  const std::string listed = is_all ? folder : folder + "/metadata";
  if (!IsInsideLake(lake, listed)) return StoredFiles();
  StoredFiles files = PODIUM_TRY(lake.store().List(listed));
  const FileNames needed = PODIUM_TRY(ReachableFiles(lake.store(), version, scope));
  PODIUM_TRY(CheckListing(files, folder, version.metadata));
  const size_t prefix = storage::LocalPath(folder).size() + 1;
  std::erase_if(files, [&](const StoredFile& file) {
    const std::string within = storage::LocalPath(file.location).substr(prefix);
    const std::string top = within.substr(0, within.find('/'));
    const bool is_tables =
        top == "data" || top == "deletes" || top == "foreign" || top == "metadata";
    const std::string name = SubjectOf(file);
    return !is_tables || formats::IsViewFile(folder, file.location) || !IsTableFile(name) ||
           needed.contains(name) || (!is_all && !IsNamedForPlanning(name));
  });
  return files;
}

Result<bool> IsGcEnabled(lake::Lake& lake, const lake::TableName& name,
                         const iceberg::TableMetadata& table) {
  return iceberg::IsGcEnabled(table.properties) ? lake.AllowsGc(name) : false;
}

Result<Garbage> FindGarbage(const step::Context& context, const lake::TableName& name,
                            const iceberg::TableVersion& version, const GracePeriod& grace,
                            const FileNames& once_committed, FileScope scope) {
  const lake::Address& address = context.lake.address();
  const iceberg::TableMetadata& table = version.metadata;
  const Micros now = WallClock();
  const Micros skew = address.IsShared() ? kClockSkew : 0;
  const Micros last_commit = table.last_updated_ms * 1000;
  const Micros last_change = LastChangeOfRows(table);
  const Micros history_end = EndOfExpiredHistory(table);
  const Micros versions_end = EndOfForgottenVersions(table);
  // Readers of an environment mark production's folder.
  std::string folder = address.local_folder;
  if (!address.environment.empty()) folder = fs::path(folder).parent_path().parent_path();
  const std::optional<Micros> reader =
      grace.for_marks ? lake::OldestReader(folder, now - kLongestRead) : std::nullopt;
  const std::map<std::string, UnusedTimes> notes = ReadUnused(context, name, scope);

  Garbage garbage{.scope = scope};
  StoredFiles unused = PODIUM_TRY(UnusedFiles(context.lake, version, scope));
  if (unused.empty()) return garbage;
  if (!PODIUM_TRY(IsGcEnabled(context.lake, name, table)) ||
      PODIUM_TRY(lake::HasLaterCommit(context.lake.store(), name, version))) {
    return Garbage{.scope = scope, .waiting = std::ssize(unused)};
  }
  for (StoredFile& file : unused) {
    const std::string subject = SubjectOf(file);
    const Micros no_writer_before = IsMetadataFile(subject)    ? last_commit - skew
                                    : IsNamedByPodium(subject) ? last_change - skew
                                                               : 0;
    const auto noted = notes.find(subject);
    if (!once_committed.contains(subject) && noted == notes.end() &&
        file.modified > std::max(no_writer_before, now - grace.for_writers)) {
      ++garbage.waiting;
      continue;
    }
    // A commit lands some time after it is dated, so a reader may begin between the two.
    UnusedTimes times = noted == notes.end() ? UnusedTimes{now, now} : noted->second;
    times.last_current =
        std::min(times.last_current, IsMetadataFile(subject) ? versions_end : history_end);
    const bool is_for_planning = IsMetadataFile(subject) || subject.ends_with(".avro");
    const Micros wait = std::min(grace.for_readers, is_for_planning ? kPlanningTime : INT64_MAX);
    const Micros last_used = std::max(times.last_current, file.modified);
    if ((wait == 0 || last_used <= now - wait) && (!reader || times.noticed < *reader)) {
      garbage.due.push_back(std::move(file));
    } else {
      ++garbage.waiting;
      garbage.unused[subject] = times;
    }
  }
  return garbage;
}

Result<void> Collect(const step::Context& context, const lake::TableName& name,
                     const Garbage& garbage) {
  // A crash may have left a view showing files that the table no longer has.
  if (!garbage.due.empty()) PODIUM_TRY(formats::Publish(context.lake, name));
  // Or have kept a commit from removing its copies of them.
  if (!garbage.due.empty()) lake::PruneRowCache(*PODIUM_TRY(context.lake.Get(name)));
  WriteUnused(context, name, garbage);
  return RemoveFiles(context.lake, garbage.due);
}

Result<void> RemoveFiles(lake::Lake& lake, const StoredFiles& files) {
  std::set<fs::path> folders;
  for (const StoredFile& file : files) {
    PODIUM_TRY(lake.store().Remove(file.location));
    folders.insert(fs::path(storage::LocalPath(file.location)).parent_path());
  }
  const fs::path root = storage::LocalPath(lake.store().Root());
  if (!root.is_absolute()) return {};
  for (fs::path folder : folders) {
    while (folder != root && rmdir(folder.c_str()) == 0) folder = folder.parent_path();
    // A power cut must not bring back what was erased.
    std::ignore = storage::Disk::Real().Sync(folder);
  }
  return {};
}

}  // namespace podium::upkeep
