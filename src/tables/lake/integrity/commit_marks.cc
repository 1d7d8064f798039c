#include "tables/lake/integrity/commit_marks.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/storage/disk.h"
#include "io/storage/object_service.h"

namespace podium::lake {
namespace {

using Kind = CommitMark::Kind;

std::string FolderOfAll(const storage::ObjectStore& store) { return store.Root() + "/.commits"; }

std::string_view EndingOf(Kind kind) { return kind == Kind::kDropped ? ".dropped" : ".committed"; }

std::string LocationOf(const storage::ObjectStore& store, const iceberg::TableName& table,
                       const CommitMark& mark) {
  return Format("{}/{}{}", MarkFolder(store, table), mark.metadata_file, EndingOf(mark.kind));
}

}  // namespace

Result<CommitMarks> ReadCommitMarks(storage::ObjectStore& store,
                                    const std::optional<iceberg::TableName>& table) {
  const size_t prefix = FolderOfAll(store).size() + 1;
  const std::vector<storage::StoredFile> files =
      PODIUM_TRY(store.List(table ? MarkFolder(store, *table) : FolderOfAll(store)));
  CommitMarks marks;
  for (const storage::StoredFile& file : files) {
    const std::vector<std::string> parts = Split(file.location.substr(prefix), "/");
    for (const Kind kind : {Kind::kCommitted, Kind::kDropped}) {
      if (parts.size() != 3 || !parts[2].ends_with(EndingOf(kind))) continue;
      marks[{parts[0], parts[1]}].push_back({kind, parts[2].substr(0, parts[2].rfind('.'))});
    }
  }
  return marks;
}

Result<std::vector<std::string>> MarkedMetadataFiles(storage::ObjectStore& store,
                                                     const std::string& table_folder) {
  std::vector<std::string> names;
  std::vector<std::string> parts = Split(table_folder, "/");
  if (parts.size() < 3 || !iceberg::IsPipelineSpace(*(parts.end() - 2))) return names;
  if (storage::IsRemote(table_folder) && parts.size() < 5)
    return names;  // The space is the bucket.
  parts.insert(parts.end() - 2, ".commits");
  const std::vector<storage::StoredFile> marks = PODIUM_TRY(store.List(Join(parts, "/")));
  for (const storage::StoredFile& mark : marks) {
    const std::filesystem::path path = mark.location;
    if (path.extension() == EndingOf(Kind::kCommitted)) names.push_back(path.stem());
  }
  return names;
}

bool IsDropped(const std::vector<CommitMark>& marks) {
  return std::ranges::contains(marks, Kind::kDropped, &CommitMark::kind);
}

std::string MarkFolder(const storage::ObjectStore& store, const iceberg::TableName& table) {
  return Format("{}/{}/{}", FolderOfAll(store), table.space, table.name);
}

Result<void> WriteMark(storage::ObjectStore& store, const iceberg::TableName& table,
                       const CommitMark& mark) {
  const std::string location = LocationOf(store, table, mark);
  const std::filesystem::path path = store.EnginePath(location);
  if (mark.kind == Kind::kDropped || !path.is_absolute()) return store.Replace(location, "");
  // Syncing it would slow every commit.
  std::error_code shown_by_the_write;
  std::filesystem::create_directories(path.parent_path(), shown_by_the_write);
  return storage::Disk::Real().CreateFile(path, "");
}

Result<void> SecureMark(storage::ObjectStore& store, const iceberg::TableName& table,
                        const std::string& metadata_location) {
  const std::string location = LocationOf(
      store, table, {Kind::kCommitted, std::filesystem::path(metadata_location).filename()});
  const std::filesystem::path path = store.EnginePath(location);
  if (std::error_code ignored; path.is_absolute() && std::filesystem::exists(path, ignored))
    return storage::Disk::Real().Sync(path.parent_path());
  return store.Replace(location, "");
}

bool MoveMark(storage::ObjectStore& store, const iceberg::TableName& table, const CommitMark& from,
              const CommitMark& to) {
  const std::string path = store.EnginePath(LocationOf(store, table, from));
  return from.kind == Kind::kCommitted && path.starts_with('/') &&
         storage::Disk::Real().Rename(path, store.EnginePath(LocationOf(store, table, to)));
}

Result<void> RemoveMark(storage::ObjectStore& store, const iceberg::TableName& table,
                        const CommitMark& mark) {
  return store.Remove(LocationOf(store, table, mark));
}

}  // namespace podium::lake
