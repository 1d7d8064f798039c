#include "io/sql/sql_text.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/analysis/sql_tokens.h"

namespace podium::sql {

std::string QuoteName(std::string_view name) { return '"' + ReplaceAll(name, "\"", "\"\"") + '"'; }

std::string QuoteNames(std::span<const std::string> names, std::string_view prefix) {
  return JoinEach(names, ", ", [&](auto& name) { return std::string(prefix) + QuoteName(name); });
}

std::string QuoteText(std::string_view text) {
  // A statement is a C string, so it cannot hold a NUL.
  if (text.contains('\0')) return Format("decode(unhex('{}'))", ToHex(text));
  return '\'' + ReplaceAll(text, "'", "''") + '\'';
}

std::string QuoteTexts(std::span<const std::string> texts) {
  return JoinEach(texts, ", ", QuoteText);
}

std::string QuotePath(std::string_view path) {
  std::string literal;
  for (const char c : path) {
    literal += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return QuoteText(literal);
}

std::string QuotePaths(std::span<const std::string> paths) {
  return "[" + JoinEach(paths, ", ", QuotePath) + "]";
}

std::string InstantLiteral(Micros instant) {
  return Format("TIMESTAMPTZ '{}'", FormatInstant(instant));
}

std::string Enclose(std::string_view sql) {
  std::string body(sql);
  for (size_t at = 0; at < sql.size(); at = EndOfToken(sql, at)) {
    if (body[at] == ';') body[at] = ' ';
  }
  return "(" + WithSafeTry(body) + "\n)";
}

int LinesBefore(std::string_view text, size_t offset) {
  return static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace podium::sql
