#include "inputs/files/json/value_scanner.h"

#include "inputs/files/text/lines.h"

namespace podium::files {

std::optional<size_t> ValueScanner::Scan(std::string_view piece) {
  for (size_t i = 0; i < piece.size(); ++i) {
    const char c = piece[i];
    if (in_string_) {
      // No string holds a line break, so a missing quote does no harm beyond its line.
      at_line_start_ = IsLineBreak(c);
      in_string_ = !at_line_start_ && (escaped_ || c != '"');
      escaped_ = in_string_ && !escaped_ && c == '\\';
      if (!in_string_ && depth_ == 0) return at_line_start_ ? i : i + 1;
      continue;
    }
    if (c == '{' && at_line_start_ && stop_at_next_object_ && !AllowsValue()) return i;
    at_line_start_ = IsLineBreak(c);
    if (static_cast<unsigned char>(c) > ' ') last_token_ = c;
    if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
      open_arrays_ += c == '[' ? 1 : 0;
    } else if (c == '}' || c == ']') {
      open_arrays_ -= c == ']' ? 1 : 0;
      if (--depth_ == 0) return i + 1;
    }
  }
  return std::nullopt;
}

bool ValueScanner::AllowsValue() const {
  return last_token_ == ':' || last_token_ == '[' || (last_token_ == ',' && open_arrays_ > 0);
}

}  // namespace podium::files
