#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "inputs/files/text/lines.h"

namespace podium::files {

/// Finds where a JSON object, array or string ends, by counting brackets and quotes. It does not
/// validate, and it takes the value in pieces.
class ValueScanner {
 public:
  /// With `stop_at_next_object`, a `{` that starts a line where JSON allows no value also ends
  /// the value, so that one that was cut off does not swallow the next.
  explicit ValueScanner(bool stop_at_next_object = false)
      : stop_at_next_object_(stop_at_next_object) {}

  /// How much of `piece` belongs to the value, or nothing if the value goes on.
  /// The first piece starts with `{`, `[` or `"`.
  std::optional<size_t> Scan(std::string_view piece) {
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

 private:
  [[nodiscard]] bool AllowsValue() const {
    return last_token_ == ':' || last_token_ == '[' || (last_token_ == ',' && open_arrays_ > 0);
  }

  bool stop_at_next_object_;
  int64_t depth_ = 0;
  int64_t open_arrays_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool at_line_start_ = false;
  char last_token_ = 0;
};

constexpr bool OpensValue(char c) { return c == '{' || c == '[' || c == '"'; }

}  // namespace podium::files
