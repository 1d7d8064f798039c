#pragma once

#include <string>
#include <string_view>

namespace podium::files {

inline constexpr std::string_view kUtf8 = "utf-8";
inline constexpr std::string_view kUtf8Bom = "\xef\xbb\xbf";

struct Encoding {
  std::string name;  ///< In lower case.
  size_t bom_size = 0;

  [[nodiscard]] bool needs_transcoding() const { return name != kUtf8; }
};

/// A byte order mark at the start of `head` comes first, then the source's setting, then UTF-8.
Encoding ChooseEncoding(std::string_view head, std::string_view setting);

}  // namespace podium::files
