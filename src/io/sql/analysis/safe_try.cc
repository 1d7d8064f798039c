#include "io/sql/analysis/safe_try.h"

#include <vector>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"

namespace podium::sql {

std::string WithSafeTry(std::string_view sql) {
  std::string safe(sql);
  if (!ToLower(sql).contains("try")) return safe;
  const std::vector<Token> tokens = Tokenize(sql);
  for (size_t next = tokens.size(); next-- > 1;) {
    const Token& word = tokens[next - 1];
    if (tokens[next].Is("(") && EqualsIgnoringCase(word.Name(), "try")) {
      safe.replace(word.offset, word.text.size(), "safe_try");
    }
  }
  return safe;
}

}  // namespace podium::sql
