#include "operations/query/travel_clauses.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::query {
namespace {

using sql::Token;
using Tokens = std::span<const Token>;

/// By where each starts: the end of the text to replace, and what replaces it.
using Edits = std::map<size_t, std::pair<size_t, std::string>>;

std::string Edited(std::string sql, const Edits& edits) {
  for (const auto& [start, edit] : std::views::reverse(edits)) {
    sql.replace(start, edit.first - start, edit.second);
  }
  return sql;
}

/// An empty word stands for any token.
bool StartsWith(Tokens tokens, std::initializer_list<std::string_view> words) {
  return tokens.size() >= words.size() &&
         std::ranges::equal(tokens.first(words.size()), words,
                            [](const Token& token, std::string_view word) {
                              return word.empty() || token.Is(word);
                            });
}

bool Spells(Tokens tokens, const lake::TableName& table) {
  return StartsWith(tokens, {"", ".", ""}) && EqualsIgnoringCase(tokens[0].Name(), table.space) &&
         EqualsIgnoringCase(tokens[2].Name(), table.name);
}

/// How many tokens the parentheses at the start take; 0 if there are none or they never close.
size_t GroupLength(Tokens tokens) {
  if (!StartsWith(tokens, {"("})) return 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += static_cast<int>(tokens[i].Is("(")) - static_cast<int>(tokens[i].Is(")"));
    if (depth == 0) return i + 1;
  }
  return 0;
}

struct Clause {
  Tokens whole;
  Token unit;
  Tokens value;
};

std::optional<Clause> ReadAt(Tokens tokens) {
  if (!StartsWith(tokens, {"at", "(", "", "=", ">"})) return {};
  const size_t length = 1 + GroupLength(tokens.subspan(1));
  if (length < 7) return {};
  return Clause{tokens.first(length), tokens[2], tokens.subspan(5, length - 6)};
}

/// Spark's, Trino's and Athena's form, whose value is a literal or is in parentheses.
std::optional<Clause> ReadAsOf(Tokens tokens) {
  const size_t unit = StartsWith(tokens, {"for"}) ? 1 : 0;
  if (!StartsWith(tokens.subspan(unit), {"", "as", "of", ""})) return {};
  const Tokens rest = tokens.subspan(unit + 3);
  const bool is_typed = StartsWith(rest, {"timestamp", ""}) || StartsWith(rest, {"date", ""});
  const size_t length = std::max<size_t>(GroupLength(rest), is_typed ? 2 : 1);
  return Clause{tokens.first(unit + 3 + length), tokens[unit], rest.first(length)};
}

/// `tokens` follow a table's name. An alias comes after `AS OF`, but before `AT`.
std::optional<Clause> ReadClause(Tokens tokens) {
  if (auto clause = ReadAt(tokens).or_else([&] { return ReadAsOf(tokens); })) {
    const bool is_known = clause->unit.Is("version") || clause->unit.Is("timestamp");
    return is_known || tokens[0].Is("at") ? clause : std::nullopt;
  }
  const size_t alias = StartsWith(tokens, {"as"}) ? 2 : 1;
  if (tokens.size() <= alias) return {};
  return ReadAt(tokens.subspan(alias + GroupLength(tokens.subspan(alias))));
}

Result<Moment> Evaluate(sql::Engine& engine, std::string_view sql, const Clause& clause,
                        const StatementCheck& vet) {
  const bool is_time = clause.unit.Is("timestamp");
  if (!is_time && !clause.unit.Is("version")) {
    return Fail(Code::kSql, Format("cannot travel by `{}`", clause.unit.text),
                "write `AT (VERSION => id)` or `AT (TIMESTAMP => time)`");
  }
  const size_t start = clause.value.front().offset;
  const std::string value = sql::Enclose(sql.substr(start, clause.value.back().end() - start));
  const std::string statement = is_time ? PODIUM_SQL("SELECT epoch_us({value}::TIMESTAMPTZ)", value)
                                        : PODIUM_SQL("SELECT {value}::BIGINT", value);
  if (vet) PODIUM_TRY(vet(statement));
  const sql::TextRows rows = PODIUM_TRY(engine.Texts(statement));
  if (rows.size() != 1 || !rows[0][0]) {
    return Fail(Code::kSql, Format("the {} to travel to has no value", ToLower(clause.unit.text)));
  }
  return Moment{is_time ? Moment::Kind::kTime : Moment::Kind::kSnapshot, std::stoll(*rows[0][0])};
}

}  // namespace

std::string SpaceAt(const std::string& space, Moment moment) {
  if (moment.kind == Moment::Kind::kNow) return space;
  return Format("{}@{}{}", space, moment.kind == Moment::Kind::kTime ? "t" : "v", moment.value);
}

Result<TravelQuery> ReadTravelClauses(sql::Engine& engine, const std::string& sql,
                                      const StatementCheck& vet) {
  const std::vector<Token> all = sql::Tokenize(sql);
  TravelQuery query;
  Edits edits;
  for (Tokens tokens = all; !tokens.empty(); tokens = tokens.subspan(1)) {
    if (!StartsWith(tokens, {"", ".", ""})) continue;
    const std::optional<Clause> clause = ReadClause(tokens.subspan(3));
    if (!clause) continue;
    const Moment moment = PODIUM_TRY(Evaluate(engine, sql, *clause, vet));
    const lake::TableName table{ToLower(tokens[0].Name()), tokens[2].Name()};
    edits[tokens[0].offset] = {tokens[0].end(), sql::QuoteName(SpaceAt(table.space, moment))};
    edits[clause->whole.front().offset] = {clause->whole.back().end(), " "};
    query.tables.push_back({table, moment});
    tokens = tokens.subspan(&clause->whole.back() - tokens.data());
  }
  query.sql = Edited(sql, edits);
  if (vet) PODIUM_TRY(vet(query.sql));
  return query;
}

std::string MoveTables(const std::string& sql, std::span<const lake::TableName> tables,
                       Moment moment) {
  const std::vector<Token> all = sql::Tokenize(sql);
  Edits edits;
  for (Tokens tokens = all; !tokens.empty(); tokens = tokens.subspan(1)) {
    for (const lake::TableName& table : tables) {
      if (!Spells(tokens, table)) continue;
      edits[tokens[0].offset] = {tokens[0].end(), sql::QuoteName(SpaceAt(table.space, moment))};
    }
  }
  return Edited(sql, edits);
}

std::vector<lake::TableName> TablesSpelled(const std::string& sql,
                                           std::vector<lake::TableName> tables) {
  const std::vector<Token> all = sql::Tokenize(sql);
  std::erase_if(tables, [&](const lake::TableName& table) {
    for (Tokens tokens = all; !tokens.empty(); tokens = tokens.subspan(1)) {
      if (Spells(tokens, table)) return false;
    }
    return true;
  });
  return tables;
}

}  // namespace podium::query
