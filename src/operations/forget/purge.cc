#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/storage/checksum.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"
#include "operations/forget/forget.h"
#include "operations/forget/remains.h"
#include "operations/forget/steps.h"
#include "operations/run/executors.h"
#include "operations/upkeep/vacuum.h"
#include "tables/publish/publish.h"

namespace podium::operations {
namespace {

namespace fs = std::filesystem;

/// Derived state holds rows, and a `verify` that was killed leaves a whole lake behind.
Result<void> RemoveLocalState(const std::string& folder) {
  std::error_code problem;
  std::vector<fs::path> paths = {folder + "/index"};
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (entry->path().filename().string().starts_with(".podium-")) paths.push_back(entry->path());
  }
  for (const fs::path& path : paths) {
    fs::remove_all(path, problem);
    if (problem) {
      return Fail(Code::kIo, Format("cannot remove {}: {}", path.string(), problem.message()));
    }
  }
  return {};
}

/// An environment whose lake was deleted has no erasure of its own.
Result<void> RemoveStateOfDeletedEnvironments(Session& session) {
  const std::set<std::string> existing = PODIUM_TRY(ListEnvironments(session.lake()));
  std::error_code problem;
  for (fs::directory_iterator entry(session.StateFolder() + "/env", problem), end;
       !problem && entry != end; entry.increment(problem)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored) || existing.contains(entry->path().filename())) continue;
    PODIUM_TRY(RemoveLocalState(entry->path()));
  }
  return {};
}

/// A power cut must not bring back what was removed, from any folder and by any earlier process.
Result<void> SyncFileSystemOf(const std::string& path) {
  const storage::Descriptor folder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder.is_open() || syncfs(folder.get()) != 0) return storage::SystemError("sync", path);
  return {};
}

bool IsUnderRoot(const lake::Lake& lake, const std::string& location) {
  return storage::LocalPath(location).starts_with(storage::LocalPath(lake.store().Root()) + "/");
}

/// The folders that a table keeps its files in, and that a symbolic link leads to. Cleaning does
/// not enter them.
struct LinkedFolders {
  std::string table_folder;
  std::set<std::string> folders;
  upkeep::FileNames named;  ///< By the table, before it was purged.
};

Result<LinkedFolders> FindLinkedFolders(lake::Lake& lake, const lake::Table& table) {
  LinkedFolders linked{lake.Resolve(table.metadata().location)};
  for (const char* part : {"data", "deletes", "foreign", "metadata"}) {
    linked.folders.insert(Format("{}/{}", linked.table_folder, part));
  }
  // A partition's folder may be a link too, and may have lost its last file.
  const fs::path data = storage::LocalPath(linked.table_folder) + "/data";
  std::error_code ignored;
  for (fs::recursive_directory_iterator entry(data, ignored), end; entry != end;
       entry.increment(ignored)) {
    if (entry->is_symlink(ignored) && entry->path().filename().string().contains('=')) {
      linked.folders.insert(storage::FileUri(entry->path().string()));
    }
  }
  std::erase_if(linked.folders, [&](const std::string& folder) {
    return !IsUnderRoot(lake, folder) || upkeep::IsInsideLake(lake, folder);
  });
  if (!linked.folders.empty()) {
    linked.named = PODIUM_TRY(upkeep::ReachableFiles(lake.store(), table.stored()));
  }
  return linked;
}

/// Anything else may be there too, so a file goes only if Podium wrote it or the table named it,
/// and no table needs it.
Result<void> PurgeLinkedFolders(lake::Lake& lake, const std::vector<LinkedFolders>& tables) {
  if (tables.empty()) return {};
  upkeep::FileNames needed;
  for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(lake))) {
    needed.merge(PODIUM_TRY(upkeep::ReachableFiles(lake.store(), table->stored())));
  }
  for (const LinkedFolders& table : tables) {
    for (const std::string& folder : table.folders) {
      upkeep::StoredFiles files = PODIUM_TRY(lake.store().List(folder));
      std::erase_if(files, [&](const storage::StoredFile& file) {
        const std::string name = upkeep::FileNameOf(file.location);
        return needed.contains(name) || formats::IsViewFile(table.table_folder, file.location) ||
               (!storage::HasChecksum(name) && !table.named.contains(name));
      });
      PODIUM_TRY(upkeep::RemoveFiles(lake, files));
    }
  }
  return {};
}

Result<void> PurgeDroppedTables(lake::Lake& lake, Receipt& receipt) {
  const auto dropped = PODIUM_TRY(upkeep::FilesOfDroppedTables(lake));
  for (const auto& [name, files] : dropped) {
    const Micros newest = std::ranges::max(files, {}, &storage::StoredFile::modified).modified;
    if (lake.address().IsShared() && newest > WallClock() - kDay) {
      receipt.remains.push_back({LabelOf(lake, name),
                                 "it is not in the catalog, but another machine may be creating it",
                                 "wait a day"});
    } else {
      PODIUM_TRY(upkeep::RemoveFiles(lake, files));
    }
  }
  return {};
}

}  // namespace

Result<void> PurgeAll(Session& session, Receipt& receipt) {
  lake::Lake& lake = session.lake();
  const auto keep_files = PODIUM_TRY(upkeep::TablesThatKeepFiles(lake));
  for (const auto& [name, why] : keep_files) {
    if (name == bronze::Forgotten::Name()) continue;
    receipt.remains.push_back({LabelOf(lake, name), why.message, why.hint});
  }
  std::vector<LinkedFolders> linked;
  for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(lake))) {
    if (table->name() == bronze::Forgotten::Name()) continue;
    if (keep_files.contains(table->name())) {
      // Its old snapshots stay, and a later erasure must not start from them.
      upkeep::Revision revision(lake, table, "forget");
      revision.SetProperty(kVersionBeforeProperty, "");
      PODIUM_TRY(revision.Commit());
      continue;
    }
    LinkedFolders its = PODIUM_TRY(FindLinkedFolders(lake, *table));
    if (const Result<void> purged = upkeep::Purge(lake, table->name()); !purged) {
      return Within(table->name().ToString(), purged.error());
    }
    if (!IsUnderRoot(lake, its.table_folder)) {
      receipt.remains.push_back({LabelOf(lake, table->name()),
                                 "its folder is not in the lake, so its old files stay",
                                 Format("move {} into the lake", its.table_folder)});
    }
    if (!its.folders.empty()) linked.push_back(std::move(its));
  }
  PODIUM_TRY(PurgeLinkedFolders(lake, linked));
  PODIUM_TRY(PurgeDroppedTables(lake, receipt));
  PODIUM_TRY(RemoveExecutorTraces(session));
  PODIUM_TRY(RemoveLocalState(session.StateFolder()));
  if (session.where().environment.empty()) PODIUM_TRY(RemoveStateOfDeletedEnvironments(session));
  PODIUM_TRY(SyncFileSystemOf(session.StateFolder()));
  return SyncFileSystemOf(session.LakeFolder());
}

}  // namespace podium::operations
