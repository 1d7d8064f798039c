#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "inputs/files/bytes/byte_stream.h"

namespace podium::files {

enum class Compression { kNone, kGzip, kZstd };

/// From the file's first bytes.
Result<Compression> DetectCompression(const std::string& path);

/// The file's content. Reading fails where it is cut off, damaged or unpacks past the limit.
Result<std::unique_ptr<ByteStream>> OpenUnpacked(const std::string& path, Compression compression);

/// Likewise, with the compression that the file shows.
Result<std::unique_ptr<ByteStream>> OpenUnpacked(const std::string& path);

}  // namespace podium::files
