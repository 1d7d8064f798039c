#include "tables/iceberg/compression.h"

#define ZLIB_CONST
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "base/text.h"
#include "tables/iceberg/bytes.h"

namespace podium::iceberg {
namespace {

constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kDefaultMemoryLevel = 8;

using Chunk = std::array<char, 1 << 16>;

std::unexpected<Error> Damaged(std::string_view codec) {
  return Fail(Code::kCorrupt, Format("its {} data is damaged", codec));
}

Result<void> CheckSize(size_t size) {
  if (size <= kMaxDecompressedBytes) return {};
  return Fail(Code::kUnsupported,
              Format("it decompresses to more than {} MiB", kMaxDecompressedBytes >> 20));
}

Result<void> InflateWith(int window, std::string_view bytes, std::string& out) {
  PODIUM_TRY(CheckSize(bytes.size()));
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  PODIUM_CHECK(inflateInit2(&stream, window) == Z_OK);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  Chunk chunk;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      return Damaged(window == kGzipWindow ? "gzip" : "deflate");
    }
    const size_t produced = chunk.size() - stream.avail_out;
    PODIUM_TRY(CheckSize(out.size() + produced));
    out.append(chunk.data(), produced);
  }
  return {};
}

}  // namespace

std::string Deflate(std::string_view bytes) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  PODIUM_CHECK(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawWindow, kDefaultMemoryLevel,
                            Z_DEFAULT_STRATEGY) == Z_OK);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  PODIUM_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

Result<void> Inflate(std::string_view bytes, std::string& out) {
  return InflateWith(kRawWindow, bytes, out);
}

Result<void> Gunzip(std::string_view bytes, std::string& out) {
  return InflateWith(kGzipWindow, bytes, out);
}

Result<void> Unzstd(std::string_view bytes, std::string& out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  PODIUM_CHECK(context != nullptr);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  Chunk chunk;
  while (true) {
    ZSTD_outBuffer output{chunk.data(), chunk.size(), 0};
    const size_t pending = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) return Damaged("zstandard");
    PODIUM_TRY(CheckSize(out.size() + output.pos));
    out.append(chunk.data(), output.pos);
    if (input.pos < input.size) continue;
    if (pending == 0) return {};
    if (output.pos < output.size) return Damaged("zstandard");
  }
}

Result<void> Unsnappy(std::string_view bytes, std::string& out) {
  if (bytes.size() < sizeof(uint32_t)) return Damaged("snappy");
  const size_t block_size = bytes.size() - sizeof(uint32_t);
  const uint32_t checksum = std::byteswap(FromLittleEndian<uint32_t>(bytes.substr(block_size)));
  const char* block = &bytes.front();
  size_t size = 0;
  if (snappy_validate_compressed_buffer(block, block_size) != SNAPPY_OK ||
      snappy_uncompressed_length(block, block_size, &size) != SNAPPY_OK) {
    return Damaged("snappy");
  }
  PODIUM_TRY(CheckSize(out.size() + size));
  std::string plain(size, '\0');
  if (snappy_uncompress(block, block_size, plain.data(), &size) != SNAPPY_OK ||
      crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), size) != checksum) {
    return Damaged("snappy");
  }
  out += plain;
  return {};
}

}  // namespace podium::iceberg
