#pragma once

#include <charconv>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace podium::streams {

/// A position in a stream. It is text that only the stream's source interprets; others store and
/// compare it. A source spells its cursors so that a later one is longer, or as long and greater,
/// as decimal numbers of any size are.
class Cursor {
 public:
  /// Before every record.
  Cursor() = default;
  explicit Cursor(std::string text) : text_(std::move(text)) {}

  /// For streams that number their records: just before the one at `offset`, and back.
  static Cursor AtOffset(int64_t offset) { return Cursor(std::to_string(offset)); }
  [[nodiscard]] int64_t ToOffset() const {
    int64_t offset = 0;
    std::from_chars(text_.data(), text_.data() + text_.size(), offset);
    return offset;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const Cursor&) const = default;
  std::strong_ordering operator<=>(const Cursor& other) const {
    if (text_.size() != other.text_.size()) return text_.size() <=> other.text_.size();
    return text_ <=> other.text_;
  }

 private:
  std::string text_;
};

/// By stream, where to read on. A source may keep other facts here, under names of no stream.
using Positions = std::map<std::string, Cursor, std::less<>>;

/// Whether the record with this cursor has been read.
inline bool HasPassed(const Positions& positions, std::string_view stream, const Cursor& cursor) {
  const auto position = positions.find(stream);
  return position != positions.end() && cursor <= position->second;
}

}  // namespace podium::streams
