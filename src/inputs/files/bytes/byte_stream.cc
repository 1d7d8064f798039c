#include "inputs/files/bytes/byte_stream.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "io/storage/descriptor.h"

namespace podium::files {
namespace {

constexpr size_t kStepBytes = size_t{32} * 1024;

std::unexpected<Error> Unreadable() {
  const int cause = errno;
  return Fail(cause == ENOENT ? Code::kNotFound : Code::kIo,
              Format("cannot read the file: {}", ToLower(std::strerror(cause))));
}

class FileStream : public ByteStream {
 public:
  explicit FileStream(storage::Descriptor file) : file_(std::move(file)) {}

  Result<size_t> Read(std::span<char> out) override {
    while (true) {
      const ssize_t count = read(file_.get(), out.data(), out.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return Unreadable();
      offset_ += count;
      return static_cast<size_t>(count);
    }
  }

  [[nodiscard]] int64_t stored_bytes_read() const override { return offset_; }

 private:
  storage::Descriptor file_;
  int64_t offset_ = 0;
};

}  // namespace

Result<std::unique_ptr<ByteStream>> OpenFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  storage::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0) return Unreadable();
  if (!S_ISREG(status.st_mode)) {
    return Fail(Code::kBadInput, "it is not a regular file", "narrow the source's `files` pattern");
  }
  return std::make_unique<FileStream>(std::move(file));
}

Result<std::string> ReadUpTo(ByteStream& stream, size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    const size_t before = bytes.size();
    bytes.resize(std::min(count, before + kStepBytes));
    const size_t added = PODIUM_TRY(stream.Read(std::span(bytes).subspan(before)));
    bytes.resize(before + added);
    if (added == 0) break;
  }
  return bytes;
}

}  // namespace podium::files
