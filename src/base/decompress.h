#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace podium {

enum class Codec { kRawDeflate, kGzip, kGzipOrZlib, kZstd };

/// Decompresses piece by piece, through any number of gzip members or zstd frames.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> For(Codec codec);

  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Takes what it uses off the front of `input`, and gives how much of `out` it filled, which may
  /// be none. kCorrupt, in the library's own words, if the data is damaged.
  virtual Result<size_t> Step(std::string_view& input, std::span<char> out) = 0;

  /// Whether input that ended here would be cut short.
  [[nodiscard]] bool inside_frame() const { return inside_frame_; }

 protected:
  Decompressor() = default;
  void set_inside_frame(bool is_inside) { inside_frame_ = is_inside; }

 private:
  bool inside_frame_ = false;
};

/// Appends all of `packed` to `out`. kCorrupt if it is damaged or cut short, and kUnsupported
/// before `out` would pass `most_bytes`.
Result<void> Decompress(Codec codec, std::string_view packed, size_t most_bytes, std::string& out);

}  // namespace podium
