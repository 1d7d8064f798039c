#include "inputs/files/bytes/scratch_file.h"

#include <fcntl.h>

#include <cerrno>

#include "inputs/files/limits.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::files {

Result<std::unique_ptr<storage::ScratchFolder>> CopyToScratch(const std::string& folder,
                                                              ByteStream& content) {
  auto scratch = std::make_unique<storage::ScratchFolder>(folder);
  const std::string& path = scratch->path();
  const storage::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.is_open()) return storage::SystemError("create", path);
  while (true) {
    const std::string chunk = PODIUM_TRY(ReadUpTo(content, kMebibyte));
    if (chunk.empty()) return scratch;
    for (std::string_view rest = chunk; !rest.empty();) {
      const ssize_t count = write(file.get(), rest.data(), rest.size());
      if (count < 0 && errno != EINTR) return storage::SystemError("write", path);
      if (count > 0) rest.remove_prefix(count);
    }
  }
}

}  // namespace podium::files
