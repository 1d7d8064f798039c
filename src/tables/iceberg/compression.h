#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::iceberg {

/// The most that one metadata file, manifest or manifest list may decompress to.
inline constexpr size_t kMaxDecompressedBytes = size_t{256} << 20;

/// Raw deflate, with no header.
std::string Deflate(std::string_view bytes);

std::string Gzip(std::string_view bytes);

/// A metadata file's JSON, which some writers gzip.
Result<std::string> GunzipIfPacked(std::string bytes);

/// Appends to `out`. Avro's framing is a Snappy block, then the big-endian CRC-32 of what it holds.
Result<void> Unsnappy(std::string_view bytes, std::string& out);

}  // namespace podium::iceberg
