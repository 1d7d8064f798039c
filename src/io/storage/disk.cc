#include "io/storage/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "io/storage/descriptor.h"

namespace podium::storage {

Disk& Disk::Real() {
  static Disk disk;
  return disk;
}

Result<void> Disk::CreateFile(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.is_open()) return SystemError("create", path);
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return SystemError("write", path);
    if (written > 0) bytes.remove_prefix(written);
  }
  return {};
}

Result<void> Disk::CreateFolder(const std::string& path) {
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) return SystemError("create", path);
  return {};
}

Result<void> Disk::Rename(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return SystemError("move a file to", to);
  return {};
}

Result<void> Disk::Sync(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || fsync(file.get()) != 0) return SystemError("sync", path);
  return {};
}

Result<void> Disk::Remove(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) return SystemError("remove", path);
  return {};
}

Result<std::string> ReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError("open", path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count > 0) bytes.append(block.data(), count);
  }
  return bytes;
}

Result<void> WritePrivateFile(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) return SystemError("write", path);
  if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0) {
    const std::unexpected<Error> failure = SystemError("write", path);
    unlink(draft.c_str());
    return failure;
  }
  return Disk::Real().Sync(std::filesystem::path(path).parent_path());
}

std::unexpected<Error> SystemError(std::string_view action, std::string_view path) {
  const int cause = errno;
  std::string hint;
  if (cause == ENOSPC || cause == EDQUOT) hint = "free some disk space and run again";
  if (cause == EACCES || cause == EROFS) hint = "check the permissions of the file and its folder";
  return Fail(cause == ENOENT ? Code::kNotFound : Code::kIo,
              Format("cannot {} {}: {}", action, path, std::generic_category().message(cause)),
              hint);
}

}  // namespace podium::storage
