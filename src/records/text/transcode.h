#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "records/bytes/byte_stream.h"

namespace podium::records {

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

/// Appends `bytes` as UTF-8. False if one of them means nothing in Windows-1252.
[[nodiscard]] bool AppendWindows1252(std::string& out, std::string_view bytes);

}  // namespace podium::records
