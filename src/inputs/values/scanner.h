#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <expected>
#include <optional>
#include <span>
#include <string_view>

#include "base/text.h"

namespace podium::values {

/// The no-break, narrow no-break and thin spaces.
inline constexpr std::array<std::string_view, 3> kUnicodeSpaces = {"\u00A0", "\u202F", "\u2009"};

constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Consumes text from the front. A call that finds no match consumes nothing; copy the scanner
/// to look further ahead.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] char Peek() const { return done() ? '\0' : rest_.front(); }

  bool Take(char expected) { return rest_.starts_with(expected) && Skip(1); }
  bool Take(std::string_view expected) {
    return rest_.starts_with(expected) && Skip(expected.size());
  }

  /// The first of `choices` that comes next, or empty.
  std::string_view TakeAny(std::span<const std::string_view> choices) {
    for (const std::string_view choice : choices) {
      if (Take(choice)) return choice;
    }
    return {};
  }

  std::string_view TakeDigits() { return TakeWhile(IsDigit); }
  std::string_view TakeLetters() { return TakeWhile(IsLetter); }

  /// As many digits as there are, from `least` up to `most`, which is at most 9.
  std::optional<int> TakeInt(size_t least, size_t most) {
    int value = 0;
    size_t count = 0;
    for (; count < std::min(most, rest_.size()) && IsDigit(rest_[count]); ++count) {
      value = (value * 10) + (rest_[count] - '0');
    }
    if (count < least) return std::nullopt;
    Skip(count);
    return value;
  }

  /// Whether there were any.
  bool TakeSpaces() {
    const size_t before = rest_.size();
    do {
      TakeWhile(IsSpace);
    } while (!TakeAny(kUnicodeSpaces).empty());
    return rest_.size() < before;
  }

 private:
  bool Skip(size_t count) {
    rest_.remove_prefix(count);
    return true;
  }

  template <typename Predicate>
  std::string_view TakeWhile(Predicate wanted) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, wanted));
    Skip(taken.size());
    return taken;
  }

  std::string_view rest_;
};

/// Removes ASCII and Unicode spaces from both ends.
inline std::string_view TrimSpaces(std::string_view text) {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (!text.empty() && is_visible(text.front()) && is_visible(text.back())) return text;
  Scanner scanner(text);
  scanner.TakeSpaces();
  text = scanner.rest();
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    if (IsSpace(text.back())) text.remove_suffix(1);
    for (const std::string_view space : kUnicodeSpaces) {
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.empty()) break;
  }
  return text;
}

/// A value, or why some text is not one. The reason, which it does not own, completes
/// "X is not a long: …", and is empty where there is nothing to add.
template <typename T>
using Parsed = std::expected<T, std::string_view>;

inline std::unexpected<std::string_view> Refuse(std::string_view why = {}) {
  return std::unexpected(why);
}

inline constexpr std::string_view kOutOfRange = "it is out of range";

/// The integer that is all of `text`.
template <typename Integer = int64_t>
std::optional<Integer> ParseInteger(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace podium::values
