#pragma once

// Enough of SQL's spelling to tell words from what strings and comments hold.

#include <string>
#include <string_view>
#include <vector>

namespace podium::sql {

/// A word, a quoted name, a string or any other single character. A doubled quote ends one token
/// and starts the next.
struct Token {
  std::string_view text;
  size_t offset = 0;

  /// Ignores case.
  [[nodiscard]] bool Is(std::string_view word) const;

  /// Without a name's quotes.
  [[nodiscard]] std::string Name() const;

  [[nodiscard]] size_t end() const { return offset + text.size(); }
};

/// Steps over the comment or token that starts at `at`.
size_t EndOfToken(std::string_view sql, size_t at);

/// Leaves out spaces and comments. `sql` must outlive the tokens.
std::vector<Token> Tokenize(std::string_view sql);

}  // namespace podium::sql
