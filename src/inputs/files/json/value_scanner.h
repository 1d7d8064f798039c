#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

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
  std::optional<size_t> Scan(std::string_view piece);

 private:
  [[nodiscard]] bool AllowsValue() const;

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
