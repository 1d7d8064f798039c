#include "io/storage/object_store.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/storage/disk.h"
#include "io/storage/object_service.h"

namespace podium::storage {
namespace {

Result<void> CheckScheme(const std::string& location) {
  const size_t end = location.find("://");
  if (end == std::string::npos || location.starts_with("file:") || location.starts_with('/')) {
    return {};
  }
  return Fail(Code::kUnsupported, Format("files on {}:// cannot be read", location.substr(0, end)),
              "Podium reads local files and " + RemoteSchemes());
}

}  // namespace

std::string FileUri(std::string_view absolute_path) { return Format("file://{}", absolute_path); }

std::string LocalPath(std::string_view location) {
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (location.starts_with(scheme)) return std::string(location.substr(scheme.size()));
  }
  return std::string(location);
}

Result<std::string> ObjectStore::Read(const std::string& location) {
  if (IsRemote(location)) return PODIUM_TRY(ServiceOf(location)->Get(location)).bytes;
  PODIUM_TRY(CheckScheme(location));
  const std::string path = LocalPath(location);
  // A table's metadata may name any path, and a pipe or a device might never end.
  if (std::error_code unknown; std::filesystem::is_other(path, unknown)) {
    return Fail(Code::kCorrupt, path + " is not a regular file");
  }
  return ReadFile(path);
}

Result<std::vector<StoredFile>> ObjectStore::List(const std::string& folder) {
  if (IsRemote(folder)) return ServiceOf(folder)->List(folder + (folder.ends_with('/') ? "" : "/"));
  PODIUM_TRY(CheckScheme(folder));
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

Result<void> ObjectStore::WriteAll(std::span<const NewFile> files) {
  for (const auto& [location, bytes, local_path] : files) {
    PODIUM_TRY(local_path.empty() ? Write(location, bytes) : Adopt(local_path, location));
  }
  return {};
}

std::string ObjectStore::EnginePath(const std::string& location) const {
  return IsRemote(location) ? CanonicalUrl(location) : LocalPath(location);
}

Result<std::string> ObjectStore::PathInsideRoot(const std::string& location) const {
  const std::string root = LocalPath(Root());
  std::string path = EnginePath(location);
  if (path.starts_with(root + "/") && !path.contains("/../") && !path.ends_with("/..")) return path;
  return Fail(Code::kIo,
              Format("refusing to change {}, which is outside the lake at {}", path, root));
}

}  // namespace podium::storage
