#include "engine/sql_text.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace podium::engine {
namespace {

bool IsWordCharacter(char c) {
  return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

size_t After(std::string_view sql, std::string_view closer, size_t from) {
  const size_t found = sql.find(closer, from);
  return found == std::string_view::npos ? sql.size() : found + closer.size();
}

size_t EndOfBlockComment(std::string_view sql, size_t at) {
  int depth = 0;
  do {
    const bool opens = sql.substr(at).starts_with("/*");
    const bool closes = sql.substr(at).starts_with("*/");
    depth += static_cast<int>(opens) - static_cast<int>(closes);
    at += opens || closes ? 2 : 1;
  } while (depth > 0 && at < sql.size());
  return at;
}

size_t EndOfEscapeString(std::string_view sql, size_t at) {
  for (at += 2; at < sql.size(); ++at) {
    if (sql[at] == '\\' || sql.substr(at).starts_with("''")) {
      ++at;
    } else if (sql[at] == '\'') {
      break;
    }
  }
  return at + 1;
}

/// Steps over the comment, string, name or single character that starts at `at`.
size_t EndOfToken(std::string_view sql, size_t at) {
  const std::string_view rest = sql.substr(at);
  if (rest.starts_with("--")) return After(sql, "\n", at);
  if (rest.starts_with("/*")) return EndOfBlockComment(sql, at);
  if (rest.starts_with("E'") || rest.starts_with("e'")) return EndOfEscapeString(sql, at);
  if (rest[0] == '\'' || rest[0] == '"') return After(sql, rest.substr(0, 1), at + 1);
  if (rest[0] != '$' && !IsWordCharacter(rest[0])) return at + 1;
  size_t word = 1;
  while (word < rest.size() && IsWordCharacter(rest[word])) ++word;
  const bool opens_dollar_quote = rest[0] == '$' && rest.substr(word).starts_with('$');
  return opens_dollar_quote ? After(sql, rest.substr(0, word + 1), at + word + 1) : at + word;
}

}  // namespace

std::string QuoteName(std::string_view name) { return '"' + ReplaceAll(name, "\"", "\"\"") + '"'; }

std::string QuoteNames(std::span<const std::string> names, std::string_view prefix) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(std::string(prefix) + QuoteName(name));
  return Join(quoted, ", ");
}

std::string QuoteText(std::string_view text) {
  // A statement is a C string, so it cannot hold a NUL.
  if (text.contains('\0')) return Format("decode({})", BlobLiteral(text));
  return '\'' + ReplaceAll(text, "'", "''") + '\'';
}

std::string QuoteTexts(std::span<const std::string> texts) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) quoted.push_back(QuoteText(text));
  return Join(quoted, ", ");
}

std::string QuotePath(std::string_view path) {
  std::string literal;
  for (const char c : path) {
    literal += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return QuoteText(literal);
}

std::string BlobLiteral(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += Format("{:02x}", static_cast<unsigned char>(byte));
  return Format("unhex('{}')", digits);
}

std::string InstantLiteral(Micros instant) {
  return Format("TIMESTAMPTZ '{}'", FormatInstant(instant));
}

std::string Enclose(std::string_view sql) {
  std::string body(sql);
  for (size_t at = 0; at < sql.size(); at = EndOfToken(sql, at)) {
    if (body[at] == ';') body[at] = ' ';
  }
  return "(" + body + "\n)";
}

int LinesBefore(std::string_view text, size_t offset) {
  return static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace podium::engine
