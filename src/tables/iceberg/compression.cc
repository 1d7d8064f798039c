#include "tables/iceberg/compression.h"

#define ZLIB_CONST
#include <snappy-c.h>
#include <zlib.h>

#include "base/decompress.h"
#include "base/text.h"
#include "tables/iceberg/bytes.h"

namespace podium::iceberg {
namespace {

/// zlib takes the kind of header along with the size of the window.
std::string DeflateWith(int window, std::string_view bytes) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  PODIUM_CHECK(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window, kDefaultMemoryLevel,
                            Z_DEFAULT_STRATEGY) == Z_OK);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  PODIUM_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

}  // namespace

std::string Deflate(std::string_view bytes) { return DeflateWith(-MAX_WBITS, bytes); }

std::string Gzip(std::string_view bytes) { return DeflateWith(MAX_WBITS + 16, bytes); }

Result<std::string> GunzipIfPacked(std::string bytes) {
  if (!bytes.starts_with("\x1f\x8b")) return bytes;
  std::string plain;
  PODIUM_TRY(Decompress(Codec::kGzip, bytes, kMaxDecompressedBytes, plain));
  return plain;
}

Result<void> Unsnappy(std::string_view bytes, std::string& out) {
  const auto damaged = [] { return Fail(Code::kCorrupt, "its snappy data is damaged"); };
  if (bytes.size() < sizeof(uint32_t)) return damaged();
  const size_t block_size = bytes.size() - sizeof(uint32_t);
  const uint32_t checksum = std::byteswap(FromLittleEndian<uint32_t>(bytes.substr(block_size)));
  const char* block = &bytes.front();
  size_t size = 0;
  if (snappy_validate_compressed_buffer(block, block_size) != SNAPPY_OK ||
      snappy_uncompressed_length(block, block_size, &size) != SNAPPY_OK) {
    return damaged();
  }
  if (out.size() + size > kMaxDecompressedBytes) {
    return Fail(Code::kUnsupported,
                Format("it decompresses to more than {} MiB", kMaxDecompressedBytes >> 20));
  }
  std::string plain(size, '\0');
  if (snappy_uncompress(block, block_size, plain.data(), &size) != SNAPPY_OK ||
      crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), size) != checksum) {
    return damaged();
  }
  out += plain;
  return {};
}

}  // namespace podium::iceberg
