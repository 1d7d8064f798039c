#include "io/storage/local_store.h"

#include <unistd.h>

#include "base/random.h"
#include "base/text.h"

namespace podium::storage {
namespace {

std::string Parent(const std::string& path) {
  const size_t slash = path.rfind('/');
  PODIUM_CHECK(slash != std::string::npos);
  return slash == 0 ? "/" : path.substr(0, slash);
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
  const std::string path = PODIUM_TRY(PathInsideRoot(location));
  PODIUM_TRY(CreateFolders(Parent(path)));
  PODIUM_TRY(disk_.CreateFile(path, bytes));
  PODIUM_TRY(disk_.Sync(path));
  return disk_.Sync(Parent(path));
}

Result<void> LocalStore::Adopt(const std::string& local_path, const std::string& location) {
  const std::string path = PODIUM_TRY(PathInsideRoot(location));
  PODIUM_TRY(CreateFolders(Parent(path)));
  // A rename would replace the file that a snapshot may still name.
  if (access(path.c_str(), F_OK) == 0) {
    return Fail(Code::kIo, Format("cannot move a file to {}: it exists", path));
  }
  PODIUM_TRY(disk_.Rename(local_path, path));
  PODIUM_TRY(disk_.Sync(path));
  return disk_.Sync(Parent(path));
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
