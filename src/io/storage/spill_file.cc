#include "io/storage/spill_file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "io/storage/disk.h"

namespace podium::storage {

Result<SpillFile::Extent> SpillFile::Reserve(size_t size) {
  const std::scoped_lock lock(mutex_);
  if (!file_) {
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    std::string path = folder_ + "/spill-XXXXXX";
    Descriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (!file.is_open()) return SystemError("create a temporary file in", folder_);
    unlink(path.c_str());
    file_ = std::move(file);
  }
  return Extent{std::exchange(size_, size_ + static_cast<int64_t>(size)), size};
}

Result<SpillFile::Extent> SpillFile::Append(std::string_view bytes) {
  const Extent extent = PODIUM_TRY(Reserve(bytes.size()));
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(file_->get(), bytes.data() + done, bytes.size() - done,
                                 extent.offset + static_cast<int64_t>(done));
    if (count < 0 && errno != EINTR) return SystemError("write a temporary file in", folder_);
    if (count > 0) done += count;
  }
  return extent;
}

Result<std::string> SpillFile::Read(Extent extent) const {
  std::string bytes(extent.size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(file_->get(), bytes.data() + done, bytes.size() - done,
                                extent.offset + static_cast<int64_t>(done));
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) return SystemError("read a temporary file in", folder_);
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace podium::storage
