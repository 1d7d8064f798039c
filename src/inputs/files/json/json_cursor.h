#pragma once

#include <optional>
#include <string_view>

#include "inputs/files/text/text_file.h"

namespace podium::files {

/// Moves through JSON text by tokens and whole values, counting lines.
class JsonCursor {
 public:
  struct Value {
    std::string_view text;  ///< Lasts until the cursor's next call.
    bool open = false;      ///< The file ends with it.
    bool unclosed = false;  ///< The file ends inside its brackets or quotes.
  };

  explicit JsonCursor(TextBuffer buffer) : buffer_(std::move(buffer)) {}

  /// Passes white space and `separators`, and gives the next character; nothing at the end.
  [[nodiscard]] Result<std::optional<char>> Peek(std::string_view separators);

  /// The rest take what `Peek` gave.
  void SkipCharacter() { Consume(1); }

  /// Text that is not JSON counts as a value: inside brackets up to the next separator, and at
  /// the top level up to the end of the line.
  [[nodiscard]] Result<Value> TakeValue(bool top_level);

  /// Passes a value of any size inside brackets.
  [[nodiscard]] Result<void> SkipValue();

  [[nodiscard]] int64_t line() const { return line_; }
  [[nodiscard]] int64_t stored_bytes_read() const { return buffer_.stored_bytes_read(); }

 private:
  void Consume(size_t count);

  TextBuffer buffer_;
  int64_t line_ = 1;
  bool after_cr_ = false;
};

}  // namespace podium::files
