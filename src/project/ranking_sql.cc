#include "project/ranking_sql.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"

namespace podium::project {
namespace {

bool IsNameToken(const sql::Token& token) {
  const auto first = static_cast<unsigned char>(token.text[0]);
  return first == '"' || first == '_' || std::isalpha(first) != 0;
}

/// The tokens split a name at each byte beyond ASCII.
std::string NameAt(std::string_view expression, const sql::Token& token) {
  if (token.text.starts_with('"')) return token.Name();
  const std::string_view rest = expression.substr(token.offset);
  const auto is_part = [](unsigned char c) { return c >= 0x80 || c == '_' || std::isalnum(c); };
  return {rest.begin(), std::ranges::find_if_not(rest, is_part)};
}

}  // namespace

// From tokens, since that needs no engine, and DuckDB's parser hides the member in `item['price']`.
std::vector<Reference> ReferencesIn(std::string_view expression) {
  const std::vector<sql::Token> tokens = sql::Tokenize(expression);
  const auto text = [&](size_t i) { return i < tokens.size() ? tokens[i].text : ""; };
  std::vector<Reference> references;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_inside_word = i > 0 && tokens[i - 1].end() == tokens[i].offset &&
                                static_cast<unsigned char>(text(i - 1).back()) >= 0x80;
    if (!IsNameToken(tokens[i]) || is_inside_word || text(i - 1) == "." || text(i + 1) == "(")
      continue;
    Reference reference{ToLower(NameAt(expression, tokens[i])), "", tokens[i].offset};
    if (text(i + 1) == "." && !text(i + 2).empty() && text(i + 3) != "(") {
      reference.member = NameAt(expression, tokens[i + 2]);
    } else if (text(i + 1) == "[" && text(i + 2).starts_with('\'') && text(i + 3) == "]") {
      reference.member = text(i + 2).substr(1, text(i + 2).size() - 2);
    }
    references.push_back(std::move(reference));
  }
  return references;
}

bool Reads(std::string_view expression, std::string_view side) {
  return std::ranges::contains(ReferencesIn(expression), side, &Reference::side);
}

std::vector<KeyedSql> ExpressionsOf(const RankingSpec& spec) {
  std::vector<KeyedSql> all = {{"score", &spec.score}};
  if (spec.filter) all.push_back({"filter", &*spec.filter});
  for (const NamedSql& input : spec.inputs) {
    if (!IsCross(input)) all.push_back({"inputs", &input.sql});
  }
  for (const CandidateSpec& source : spec.candidates) {
    using enum CandidateSpec::Kind;
    if (source.kind == kTop) all.push_back({"top", &source.sql});
    if (source.kind == kFrom) all.push_back({"from", &source.sql});
    if (source.kind == kNearest) all.push_back({"to", &source.sql});
  }
  for (const LimitSpec& limit : spec.limits) all.push_back({"limit_per", &limit.by});
  for (const NamedSql& value : spec.returned) all.push_back({"return", &value.sql});
  return all;
}

}  // namespace podium::project
