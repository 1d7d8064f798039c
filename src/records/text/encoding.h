#pragma once

#include <string>
#include <string_view>

namespace podium::records {

inline constexpr std::string_view kUtf8 = "utf-8";
inline constexpr std::string_view kUtf8Bom = "\xef\xbb\xbf";

struct Encoding {
  /// In lower case. Empty if nothing says: each record is then UTF-8 or Windows-1252.
  std::string name;
  size_t bom_size = 0;

  [[nodiscard]] bool needs_transcoding() const { return !name.empty() && name != kUtf8; }
};

/// A byte order mark comes first, then the source's setting, then the look of UTF-16.
Encoding DetectEncoding(std::string_view head, std::string_view setting);

}  // namespace podium::records
