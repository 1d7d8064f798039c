#include "inputs/files/bytes/unpack.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/text.h"
#include "inputs/files/limits.h"

namespace podium::files {
namespace {

constexpr size_t kInputBytes = size_t{64} * 1024;

/// Feeds a codec from a file, through any number of members or frames.
class UnpackingStream : public ByteStream {
 public:
  UnpackingStream(std::unique_ptr<ByteStream> file, std::string_view codec)
      : file_(std::move(file)), codec_(codec) {}
  UnpackingStream(const UnpackingStream&) = delete;
  UnpackingStream& operator=(const UnpackingStream&) = delete;

  Result<size_t> Read(std::span<char> out) final {
    while (true) {
      if (input_.empty()) {
        buffer_ = PODIUM_TRY(ReadUpTo(*file_, kInputBytes));
        input_ = buffer_;
      }
      const bool file_ended = input_.empty();
      if (file_ended && !inside_frame_) return 0;
      const Progress progress = PODIUM_TRY(Unpack(input_, out));
      inside_frame_ = progress.inside_frame;
      unpacked_bytes_ += static_cast<int64_t>(progress.produced);
      PODIUM_TRY(CheckUnpackRatio(stored_bytes_read(), unpacked_bytes_));
      if (progress.produced > 0) return progress.produced;
      if (file_ended && inside_frame_) return Damaged("it ends too early");
    }
  }

  [[nodiscard]] int64_t stored_bytes_read() const final {
    return file_->stored_bytes_read() - std::ssize(input_);
  }

 protected:
  struct Progress {
    size_t produced = 0;
    bool inside_frame = false;
  };

  /// Removes what it used from the front of `input`.
  virtual Result<Progress> Unpack(std::string_view& input, std::span<char> out) = 0;

  [[nodiscard]] bool inside_frame() const { return inside_frame_; }

  [[nodiscard]] std::unexpected<Error> Damaged(std::string_view cause) const {
    return Fail(Code::kBadInput, Format("cannot unpack the {} data: {}", codec_, ToLower(cause)),
                "if the file is still being written, run again later; otherwise copy it again");
  }

 private:
  std::unique_ptr<ByteStream> file_;
  std::string_view codec_;
  std::string buffer_;
  std::string_view input_;
  bool inside_frame_ = false;
  int64_t unpacked_bytes_ = 0;
};

class GzipStream : public UnpackingStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> file) : UnpackingStream(std::move(file), "gzip") {
    constexpr int kExpectGzipHeader = 16;
    PODIUM_CHECK(inflateInit2(&state_, MAX_WBITS + kExpectGzipHeader) == Z_OK);
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  Result<Progress> Unpack(std::string_view& input, std::span<char> out) override {
    if (!inside_frame()) {
      // Block devices and some archivers pad the last member with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return Progress{};
      inflateReset(&state_);
    }
    state_.next_in = reinterpret_cast<const Bytef*>(input.data());
    state_.avail_in = input.size();
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = out.size();
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return Damaged(state_.msg != nullptr ? state_.msg : zError(status));
    }
    input.remove_prefix(input.size() - state_.avail_in);
    return Progress{out.size() - state_.avail_out, status != Z_STREAM_END};
  }

  z_stream state_{};
};

class ZstdStream : public UnpackingStream {
 public:
  explicit ZstdStream(std::unique_ptr<ByteStream> file) : UnpackingStream(std::move(file), "zstd") {
    PODIUM_CHECK(state_ != nullptr);
  }
  ~ZstdStream() override { ZSTD_freeDCtx(state_); }

 private:
  Result<Progress> Unpack(std::string_view& input, std::span<char> out) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t wanted = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_isError(wanted) != 0) return Damaged(ZSTD_getErrorName(wanted));
    input.remove_prefix(from.pos);
    return Progress{to.pos, wanted != 0};
  }

  ZSTD_DCtx* state_ = ZSTD_createDCtx();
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
  if (compression == Compression::kGzip) return std::make_unique<GzipStream>(std::move(file));
  if (compression == Compression::kZstd) return std::make_unique<ZstdStream>(std::move(file));
  return file;
}

Result<std::unique_ptr<ByteStream>> OpenUnpacked(const std::string& path) {
  return OpenUnpacked(path, PODIUM_TRY(DetectCompression(path)));
}

}  // namespace podium::files
