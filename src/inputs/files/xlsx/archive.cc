#include "inputs/files/xlsx/archive.h"

#include <sys/stat.h>
#include <zip.h>

#include <algorithm>

#include "base/text.h"
#include "inputs/files/limits.h"

namespace podium::files {
namespace {

class PartStream : public ByteStream {
 public:
  PartStream(zip_file_t* file, int64_t packed_size, uint64_t claimed_size)
      : file_(file, zip_fclose), packed_size_(packed_size), claimed_size_(claimed_size) {}

  Result<size_t> Read(std::span<char> out) override {
    const zip_int64_t count = zip_fread(file_.get(), out.data(), out.size());
    if (count < 0) return DamagedWorkbook(zip_file_strerror(file_.get()));
    unpacked_bytes_ += count;
    PODIUM_TRY(CheckUnpackRatio(packed_size_, unpacked_bytes_));
    return static_cast<size_t>(count);
  }

  /// An estimate: libzip does not tell.
  [[nodiscard]] int64_t stored_bytes_read() const override {
    const double share = static_cast<double>(unpacked_bytes_) / std::max<double>(claimed_size_, 1);
    return static_cast<int64_t>(std::min(share, 1.0) * static_cast<double>(packed_size_));
  }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  int64_t packed_size_;
  uint64_t claimed_size_;
  int64_t unpacked_bytes_ = 0;
};

}  // namespace

std::unexpected<Error> DamagedWorkbook(std::string_view cause) {
  return Fail(Code::kBadInput, Format("the workbook is damaged: {}", ToLower(cause)),
              "if the file is still being written, run again later; otherwise save it again");
}

Archive::Archive(zip* handle, int64_t stored_size)
    : handle_(handle, zip_discard), stored_size_(stored_size) {}

Result<Archive> Archive::Open(const std::string& path) {
  int code = ZIP_ER_OPEN;
  struct stat status{};
  zip* handle =
      stat(path.c_str(), &status) == 0 ? zip_open(path.c_str(), ZIP_RDONLY, &code) : nullptr;
  if (handle != nullptr) return Archive(handle, status.st_size);
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  return DamagedWorkbook(cause);
}

bool Archive::Has(const std::string& part) const {
  return zip_name_locate(handle_.get(), part.c_str(), ZIP_FL_NOCASE) >= 0;
}

Result<std::unique_ptr<ByteStream>> Archive::OpenPart(const std::string& part) const {
  zip_stat_t status;
  if (zip_stat(handle_.get(), part.c_str(), ZIP_FL_NOCASE, &status) != 0) {
    return DamagedWorkbook(Format("it lacks the part `{}`", Abbreviate(part, 80)));
  }
  zip_file_t* file = zip_fopen_index(handle_.get(), status.index, 0);
  if (file == nullptr) return DamagedWorkbook(zip_strerror(handle_.get()));
  const auto packed_size = static_cast<int64_t>(std::min<uint64_t>(status.comp_size, stored_size_));
  return std::make_unique<PartStream>(file, packed_size, status.size);
}

}  // namespace podium::files
