#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/result.h"

namespace podium::files {

/// Bytes that are read once, from the start.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Fills the start of `out`, which is not empty, and gives the count. Zero at the end.
  [[nodiscard]] virtual Result<size_t> Read(std::span<char> out) = 0;

  /// How far it has read in the file as stored.
  [[nodiscard]] virtual int64_t stored_bytes_read() const = 0;
  [[nodiscard]] virtual bool is_compressed() const { return false; }
};

/// A file's content, decompressed if it is gzip or zstd. Reading fails where that is cut off,
/// damaged or unpacks past the limit.
Result<std::unique_ptr<ByteStream>> OpenContent(const std::string& path);

/// The next `count` bytes, or fewer at the end.
Result<std::string> ReadUpTo(ByteStream& stream, size_t count);

}  // namespace podium::files
