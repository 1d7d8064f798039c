#include "io/http/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

namespace podium::http {

Result<std::string> Gunzip(std::string_view packed, size_t most_bytes) {
  constexpr int kAnyHeader = MAX_WBITS + 32;
  z_stream stream{};
  if (inflateInit2(&stream, kAnyHeader) != Z_OK) return Fail(Code::kIo, "zlib is out of memory");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = packed.size();

  std::string bytes;
  std::array<char, 64 << 10> block;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      return Fail(Code::kCorrupt, "the body is not whole gzip, as Content-Encoding says it is");
    }
    bytes.append(block.data(), block.size() - stream.avail_out);
    if (bytes.size() > most_bytes) return Fail(Code::kUnsupported, "the body is too large");
    if (status != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return bytes;
    inflateReset(&stream);
  }
}

}  // namespace podium::http
