#include "inputs/files/bytes/unpack.h"


#include <algorithm>

#include "base/text.h"
#include "base/decompress.h"
#include "inputs/files/limits.h"

namespace podium::files {
namespace {

constexpr size_t kInputBytes = size_t{64} * 1024;

class UnpackingStream : public ByteStream {
 public:
  UnpackingStream(std::unique_ptr<ByteStream> file, Codec codec)
      : file_(std::move(file)), codec_(codec), decompressor_(Decompressor::For(codec)) {}

  Result<size_t> Read(std::span<char> out) override {
    while (true) {
      if (input_.empty()) {
        buffer_ = PODIUM_TRY(ReadUpTo(*file_, kInputBytes));
        input_ = buffer_;
      }
      const bool file_ended = input_.empty();
      if (file_ended && !decompressor_->inside_frame()) return 0;
      const Result<size_t> produced = decompressor_->Step(input_, out);
      if (!produced) return Damaged(produced.error().message);
      unpacked_bytes_ += static_cast<int64_t>(*produced);
      PODIUM_TRY(CheckUnpackRatio(stored_bytes_read(), unpacked_bytes_));
      if (*produced > 0) return *produced;
      if (file_ended && decompressor_->inside_frame()) return Damaged("it ends too early");
    }
  }

  [[nodiscard]] int64_t stored_bytes_read() const override {
    return file_->stored_bytes_read() - std::ssize(input_);
  }

 private:
  [[nodiscard]] std::unexpected<Error> Damaged(std::string_view cause) const {
    const std::string_view name = codec_ == Codec::kGzip ? "gzip" : "zstd";
    return Fail(Code::kBadInput, Format("cannot unpack the {} data: {}", name, ToLower(cause)),
                "if the file is still being written, run again later; otherwise copy it again");
  }

  std::unique_ptr<ByteStream> file_;
  Codec codec_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string buffer_;
  std::string_view input_;
  int64_t unpacked_bytes_ = 0;
};

}  // namespace

Result<Compression> DetectCompression(const std::string& path) {
  const auto file = PODIUM_TRY(OpenFile(path));
  const std::string magic = PODIUM_TRY(ReadUpTo(*file, 4));
  // A file that has only just been started may hold part of the magic number.
  const auto matches = [&](std::string_view known) {
    return !magic.empty() && known.starts_with(std::string_view(magic).substr(0, known.size()));
  };
  if (matches("\x1f\x8b")) return Compression::kGzip;
  const bool skippable_frame = magic.ends_with("\x2a\x4d\x18") && (magic[0] & 0xf0) == 0x50;
  return matches("\x28\xb5\x2f\xfd") || skippable_frame ? Compression::kZstd : Compression::kNone;
}

Result<std::unique_ptr<ByteStream>> OpenUnpacked(const std::string& path, Compression compression) {
  auto file = PODIUM_TRY(OpenFile(path));
  if (compression == Compression::kNone) return file;
  const Codec codec = compression == Compression::kGzip ? Codec::kGzip : Codec::kZstd;
  return std::make_unique<UnpackingStream>(std::move(file), codec);
}

Result<std::unique_ptr<ByteStream>> OpenUnpacked(const std::string& path) {
  return OpenUnpacked(path, PODIUM_TRY(DetectCompression(path)));
}

}  // namespace podium::files
