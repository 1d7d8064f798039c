#include "io/storage/private_file.h"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::storage {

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

}  // namespace podium::storage
