#include "io/storage/local_store.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "io/storage/descriptor.h"

namespace podium::storage {
namespace {

std::string Parent(const std::string& path) {
  const size_t slash = path.rfind('/');
  PODIUM_CHECK(slash != std::string::npos);
  return slash == 0 ? "/" : path.substr(0, slash);
}

/// Sends the file's bytes on their way to the disk, so that the syncs of several files overlap.
/// It waits for nothing, and leaves any error for the sync to report.
void StartWriteback(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.is_open()) sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

}  // namespace

LocalStore::LocalStore(const std::string& absolute_root, Disk& disk)
    : root_path_(absolute_root), root_uri_(FileUri(absolute_root)), disk_(disk) {
  PODIUM_CHECK(absolute_root.starts_with('/') && !absolute_root.ends_with('/'));
}

Result<void> LocalStore::Replace(const std::string& location, std::string_view bytes) {
  const std::string path = PODIUM_TRY(PathInsideRoot(location));
  const std::string draft = Format("{}/.{}.tmp", Parent(path), RandomUuid());
  PODIUM_TRY(CreateFolders(Parent(path)));
  PODIUM_TRY(disk_.CreateFile(draft, bytes));
  PODIUM_TRY(disk_.Sync(draft));
  PODIUM_TRY(disk_.Rename(draft, path));
  return disk_.Sync(Parent(path));
}

Result<void> LocalStore::Write(const std::string& location, std::string_view bytes) {
  const NewFile file{.location = location, .bytes = std::string(bytes)};
  return WriteAll({&file, 1});
}

Result<void> LocalStore::Adopt(const std::string& local_path, const std::string& location) {
  const NewFile file{.location = location, .local_path = local_path};
  return WriteAll({&file, 1});
}

Result<void> LocalStore::WriteAll(std::span<const NewFile> files) {
  std::vector<std::string> paths;
  std::set<std::string> folders;
  for (const NewFile& file : files) {
    const std::string& path = paths.emplace_back(PODIUM_TRY(PathInsideRoot(file.location)));
    if (folders.insert(Parent(path)).second) PODIUM_TRY(CreateFolders(Parent(path)));
    if (file.local_path.empty()) {
      PODIUM_TRY(disk_.CreateFile(path, file.bytes));
    } else if (access(path.c_str(), F_OK) == 0) {
      // A rename would replace the file that a snapshot may still name.
      return Fail(Code::kIo, Format("cannot move a file to {}: it exists", path));
    } else {
      PODIUM_TRY(disk_.Rename(file.local_path, path));
    }
    if (files.size() > 1) StartWriteback(path);
  }
  for (const std::string& path : paths) PODIUM_TRY(disk_.Sync(path));
  for (const std::string& folder : folders) PODIUM_TRY(disk_.Sync(folder));
  return {};
}

Result<void> LocalStore::Remove(const std::string& location) {
  return disk_.Remove(PODIUM_TRY(PathInsideRoot(location)));
}

Result<void> LocalStore::CreateFolders(const std::string& path) {
  const bool inside_root = path == root_path_ || path.starts_with(root_path_ + "/");
  const bool exists = access(path.c_str(), F_OK) == 0;
  if (exists) {
    // A crashed process may have made one of our folders without syncing its name.
    const std::scoped_lock lock(mutex_);
    if (!inside_root || durable_folders_.contains(path)) return {};
  }
  PODIUM_TRY(CreateFolders(Parent(path)));
  PODIUM_TRY(disk_.CreateFolder(path));
  PODIUM_TRY(disk_.Sync(Parent(path)));
  const std::scoped_lock lock(mutex_);
  durable_folders_.insert(path);
  return {};
}

}  // namespace podium::storage
