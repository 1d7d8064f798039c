#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// A line ends with LF, CRLF or a bare CR.
namespace podium::files {

constexpr bool IsLineBreak(char c) { return c == '\n' || c == '\r'; }

/// The offset of the first line break, or the size of `text`.
inline size_t LineSize(std::string_view text) {
  return std::ranges::find_if(text, IsLineBreak) - text.begin();
}

/// The size of the line break with which `text` starts; zero only if it is empty.
inline size_t BreakSize(std::string_view text) {
  return text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1);
}

/// Removes the first line from `text`, and gives it without its break.
inline std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, LineSize(text));
  text.remove_prefix(line.size());
  text.remove_prefix(BreakSize(text));
  return line;
}

inline int64_t CountLineBreaks(std::string_view text) {
  if (!text.contains('\n') && !text.contains('\r')) return 0;
  int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return count;
}

/// Whether there is only white space, or the end-of-file mark of DOS.
inline bool IsBlank(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '\x1a'; });
}

}  // namespace podium::files
