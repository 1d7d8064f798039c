#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::iceberg {

/// The most that one metadata file, manifest or manifest list may decompress to.
inline constexpr size_t kMaxDecompressedBytes = size_t{256} << 20;

/// Raw deflate, with no header.
std::string Deflate(std::string_view bytes);

/// These append to `out`, and fail before it grows much past `kMaxDecompressedBytes`.
Result<void> Inflate(std::string_view bytes, std::string& out);
Result<void> Gunzip(std::string_view bytes, std::string& out);
Result<void> Unzstd(std::string_view bytes, std::string& out);

/// Avro's framing: a Snappy block, then the big-endian CRC-32 of what it holds.
Result<void> Unsnappy(std::string_view bytes, std::string& out);

}  // namespace podium::iceberg
