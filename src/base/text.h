#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace podium {

std::string FormatErased(std::string_view pattern, std::format_args arguments);

/// `std::format`, with the formatting code compiled once instead of in every file.
template <typename... Args>
std::string Format(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return FormatErased(pattern.get(), std::make_format_args(arguments...));
}

std::string Join(std::span<const std::string> parts, std::string_view separator);

/// Joins the texts that `spell` makes of each item.
template <typename Items, typename Spell>
std::string JoinEach(const Items& items, std::string_view separator, Spell spell) {
  std::string text;
  for (bool is_first = true; const auto& item : items) {
    if (!std::exchange(is_first, false)) text += separator;
    text += spell(item);
  }
  return text;
}

std::vector<std::string> Split(std::string_view text, std::string_view separator);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

/// These treat only ASCII as digits, letters and spaces.
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view left, std::string_view right);

/// "did you mean `x`?" for the candidate nearest to a mistyped word; empty if none is near.
std::string DidYouMean(std::string_view word, std::span<const std::string> candidates);

/// At most `limit` bytes, cut between UTF-8 characters, with "…" if anything was cut.
std::string Abbreviate(std::string_view text, size_t limit);

bool IsUtf8(std::string_view bytes);

/// UTF-8 without NUL, which is what SQL and C libraries can be given.
inline bool IsPlainText(std::string_view bytes) { return !bytes.contains('\0') && IsUtf8(bytes); }

/// Spells each byte that is not part of a UTF-8 character as `\xNN`.
std::string EscapeInvalidUtf8(std::string_view bytes);

/// Appends `text`, which must be UTF-8, as a JSON string with its quotes.
void AppendJsonString(std::string& out, std::string_view text);

/// 1234567 gives "1,234,567".
std::string WithThousands(int64_t number);

/// "1 row", "2,000 rows".
std::string Counted(int64_t count, std::string_view noun);

/// 1500000 gives "1.5 MB".
std::string HumanBytes(int64_t bytes);

}  // namespace podium
