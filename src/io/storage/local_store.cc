#include "io/storage/local_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/hash.h"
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

}  // namespace

std::string FileUri(std::string_view absolute_path) { return Format("file://{}", absolute_path); }

std::string LocalPath(std::string_view location) {
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (location.starts_with(scheme)) return std::string(location.substr(scheme.size()));
  }
  return std::string(location);
}

LocalStore::LocalStore(const std::string& absolute_root, Disk& disk)
    : root_path_(absolute_root), root_uri_(FileUri(absolute_root)), disk_(disk) {
  PODIUM_CHECK(absolute_root.starts_with('/') && !absolute_root.ends_with('/'));
}

Result<std::string> LocalStore::Read(const std::string& location) {
  const std::string path = LocalPath(location);
  // A table's metadata may name any path, and a pipe or a device might never end.
  if (std::error_code unknown; std::filesystem::is_other(path, unknown)) {
    return Fail(Code::kCorrupt, path + " is not a regular file");
  }
  return ReadFile(path);
}

Result<VersionedBytes> LocalStore::ReadVersioned(const std::string& location) {
  VersionedBytes file{PODIUM_TRY(Read(location))};
  file.version = HashHex(file.bytes);
  return file;
}

Result<std::vector<StoredFile>> LocalStore::List(const std::string& folder) {
  std::vector<StoredFile> files;
  std::vector<std::string> folders = {LocalPath(folder)};
  while (!folders.empty()) {
    const std::string path = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      struct stat facts{};
      if (lstat(entry->path().c_str(), &facts) != 0) continue;  // Removed since it was listed.
      if (S_ISDIR(facts.st_mode)) folders.push_back(entry->path());
      if (!S_ISREG(facts.st_mode)) continue;
      files.push_back({FileUri(entry->path().native()), facts.st_size,
                       (facts.st_mtim.tv_sec * kSecond) + (facts.st_mtim.tv_nsec / 1000)});
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      return Fail(Code::kIo, Format("cannot list {}: {}", path, error.message()));
    }
  }
  std::ranges::sort(files, {}, &StoredFile::location);
  return files;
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

Result<bool> LocalStore::WriteIf(const std::string& location, std::string_view bytes,
                                 const std::string& version) {
  const std::string folder = Parent(PODIUM_TRY(PathInsideRoot(location)));
  PODIUM_TRY(CreateFolders(folder));
  // The folder is locked, because the file itself is replaced or does not exist yet.
  const Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock.is_open() || flock(lock.get(), LOCK_EX) != 0) return SystemError("lock", folder);
  const Result<VersionedBytes> current = ReadVersioned(location);
  if (!current && current.error().code != Code::kNotFound) return std::unexpected(current.error());
  if ((current ? current->version : "") != version) return false;
  const Result<void> replaced = Replace(location, bytes);
  if (replaced) return true;
  return Fail(Code::kOutcomeUnknown, replaced.error().message, replaced.error().hint);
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

std::string LocalStore::EnginePath(const std::string& location) const {
  return LocalPath(location);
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

Result<std::string> LocalStore::PathInsideRoot(const std::string& location) const {
  std::string path = LocalPath(location);
  if (!path.starts_with(root_path_ + "/") || path.contains("/../") || path.ends_with("/..")) {
    return Fail(Code::kIo,
                Format("refusing to change {}, which is outside the lake at {}", path, root_path_));
  }
  return path;
}

}  // namespace podium::storage
