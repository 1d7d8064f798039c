#include "base/decompress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"

namespace podium {
namespace {

class Zlib : public Decompressor {
 public:
  explicit Zlib(Codec codec) : codec_(codec) {
    // The size of the window also tells zlib which header to expect.
    const int window =
        codec == Codec::kRawDeflate ? -MAX_WBITS : MAX_WBITS + (codec == Codec::kGzip ? 16 : 32);
    PODIUM_CHECK(inflateInit2(&state_, window) == Z_OK);
  }
  ~Zlib() override { inflateEnd(&state_); }

  Result<size_t> Step(std::string_view& input, std::span<char> out) override {
    if (!inside_frame() && codec_ == Codec::kGzip) {
      // Block devices and some archivers pad the last member with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return 0;
    }
    if (!inside_frame()) inflateReset(&state_);
    const size_t offered = std::min<size_t>(input.size(), UINT_MAX);
    state_.next_in = reinterpret_cast<const Bytef*>(input.data());
    state_.avail_in = offered;
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = out.size();
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return Fail(Code::kCorrupt, state_.msg != nullptr ? state_.msg : zError(status));
    }
    input.remove_prefix(offered - state_.avail_in);
    set_inside_frame(status != Z_STREAM_END);
    // Python's Avro writers leave part of a zlib checksum after the data.
    if (!inside_frame() && codec_ == Codec::kRawDeflate) input = {};
    return out.size() - state_.avail_out;
  }

 private:
  Codec codec_;
  z_stream state_{};
};

class Zstd : public Decompressor {
 public:
  Zstd() { PODIUM_CHECK(state_ != nullptr); }
  ~Zstd() override { ZSTD_freeDCtx(state_); }

  Result<size_t> Step(std::string_view& input, std::span<char> out) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t wanted = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_isError(wanted) != 0) return Fail(Code::kCorrupt, ZSTD_getErrorName(wanted));
    input.remove_prefix(from.pos);
    set_inside_frame(wanted != 0);
    return to.pos;
  }

 private:
  ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

std::string_view NameOf(Codec codec) {
  if (codec == Codec::kZstd) return "zstandard";
  return codec == Codec::kRawDeflate ? "deflate" : "gzip";
}

}  // namespace

std::unique_ptr<Decompressor> Decompressor::For(Codec codec) {
  if (codec == Codec::kZstd) return std::make_unique<Zstd>();
  return std::make_unique<Zlib>(codec);
}

Result<void> Decompress(Codec codec, std::string_view packed, size_t most_bytes, std::string& out) {
  const std::unique_ptr<Decompressor> decompressor = Decompressor::For(codec);
  std::array<char, 1 << 16> block;
  do {
    const Result<size_t> filled = decompressor->Step(packed, block);
    if (!filled || (*filled == 0 && packed.empty() && decompressor->inside_frame())) {
      return Fail(Code::kCorrupt, Format("its {} data is damaged", NameOf(codec)));
    }
    if (out.size() + *filled > most_bytes) {
      return Fail(Code::kUnsupported,
                  Format("it decompresses to more than {} MiB", most_bytes >> 20));
    }
    out.append(block.data(), *filled);
  } while (!packed.empty() || decompressor->inside_frame());
  return {};
}

}  // namespace podium
