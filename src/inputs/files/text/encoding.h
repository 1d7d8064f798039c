#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "inputs/files/content.h"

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

/// Transcoded text spells a byte that it could not decode as one of these marks, which UTF-8
/// never uses, and two hexadecimal digits. Such a byte thus never looks like a line break.
inline constexpr char kInvalidByteMark = '\xff';
inline constexpr char kUnfinishedByteMark = '\xfe';  ///< The file ends inside a character.
inline constexpr size_t kMarkedByteSize = 3;
inline constexpr std::string_view kByteMarks = "\xff\xfe";

bool IsKnownEncoding(const std::string& encoding);

/// `source` as UTF-8 with marked bytes. `encoding` is known.
std::unique_ptr<ByteStream> Transcode(std::unique_ptr<ByteStream> source,
                                      const std::string& encoding);

/// The bytes from which `Transcode` made `text`.
std::string RestoreBytes(std::string_view text, const std::string& encoding);

/// Nothing if `bytes` are not valid in `encoding`.
std::optional<std::string> ToUtf8(std::string_view bytes, const std::string& encoding);

}  // namespace podium::files
