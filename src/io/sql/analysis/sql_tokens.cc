#include "io/sql/analysis/sql_tokens.h"

#include <cctype>

#include "base/text.h"

namespace podium::sql {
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

}  // namespace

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

bool Token::Is(std::string_view word) const { return EqualsIgnoringCase(text, word); }

std::string Token::Name() const {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"');
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

std::vector<Token> Tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  for (size_t at = 0, end = 0; at < sql.size(); at = end) {
    end = EndOfToken(sql, at);
    const std::string_view text = sql.substr(at, end - at);
    if (Trim(text).empty() || text.starts_with("--") || text.starts_with("/*")) continue;
    tokens.push_back({text, at});
  }
  return tokens;
}

}  // namespace podium::sql
