#include "project/sql_rules.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using sql::Mention;
using sql::SqlFacts;

/// Table functions whose rows come from their arguments alone.
constexpr auto kPureTableFunctions = std::to_array<std::string_view>(
    {"range", "generate_series", "unnest", "json_each", "json_tree", "repeat", "repeat_row",
     "pg_timezone_names", "icu_calendar_names"});

constexpr auto kUnrepeatableFunctions = std::to_array<std::string_view>(
    {"random", "setseed", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval",
     "txid_current", "current_connection_id", "current_query", "current_query_id",
     "current_transaction_id"});

constexpr auto kRowMultipliers =
    std::to_array<std::string_view>({"unnest", "unlist", "generate_subscripts"});

Result<SqlFacts> Located(const Sql& sql, std::expected<SqlFacts, sql::SyntaxError> facts) {
  if (facts) return *std::move(facts);
  const sql::SyntaxError& error = facts.error();
  return Invalid(PlaceIn(sql, error.offset), error.message,
                 error.hint.empty()
                     ? "the SQL is DuckDB's: 'single quotes' for text, \"double quotes\" for names"
                     : error.hint);
}

std::unexpected<Error> HiddenInput(const Sql& sql, const Mention& source) {
  return Invalid(PlaceIn(sql, source.offset),
                 Format("Podium cannot see when the data behind `{}` changes", source.name),
                 "declare files as a bronze source in podium.yaml, and name tables directly");
}

Result<std::vector<TableUse>> TablesNamed(const Sql& sql, const SqlFacts& facts) {
  for (const Mention& function : facts.table_functions) {
    if (!std::ranges::contains(kPureTableFunctions, function.name))
      return HiddenInput(sql, function);
  }
  std::vector<TableUse> uses;
  for (const Mention& table : facts.tables) {
    if (table.name.find_first_of("./") != std::string::npos) return HiddenInput(sql, table);
    uses.push_back({{ToLower(table.qualifier), ToLower(table.name)}, PlaceIn(sql, table.offset)});
  }
  return uses;
}

bool StartsLikeQuery(std::string_view sql) {
  sql = Trim(sql);
  const std::string word = ToLower(sql.substr(0, sql.find_first_of(" \t\n")));
  return word == "select" || word == "with" || word == "from";
}

}  // namespace

std::string_view FormatScannedBy(std::string_view function) {
  const bool scans =
      function == "iceberg_scan" || function == "delta_scan" || function == "hudi_scan";
  return scans ? function.substr(0, function.find('_')) : "";
}

std::span<const std::string_view> UnrepeatableFunctions() { return kUnrepeatableFunctions; }

Result<void> CheckRowExpression(sql::Engine& engine, const Sql& sql, std::string_view key) {
  const SqlFacts facts = PODIUM_TRY(Located(sql, sql::AnalyzeExpression(engine, sql.text)));
  const auto unrepeatable = [&](const Mention& call, std::string hint) {
    return Invalid(PlaceIn(sql, call.offset),
                   Format("`{}` cannot use `{}`: a replay must give the same rows", key, call.name),
                   std::move(hint));
  };
  if (!facts.clock_reads.empty()) {
    return unrepeatable(facts.clock_reads.front(),
                        "`received_at` is the time when the row arrived");
  }
  for (const Mention& function : facts.functions) {
    if (std::ranges::contains(kUnrepeatableFunctions, function.name)) {
      return unrepeatable(function, "derive the value from the row, as in `md5(_data)`");
    }
    if (std::ranges::contains(kRowMultipliers, function.name)) {
      return Invalid(PlaceIn(sql, function.offset),
                     Format("`{}` cannot use `{}`: a record gives one row", key, function.name),
                     "keep the list in a column, and unnest it in a model");
    }
  }
  if (!facts.has_subquery && !facts.has_window) return {};
  return Invalid(sql.place,
                 Format("`{}` cannot use a {}: a replay must give the same rows", key,
                        facts.has_subquery ? "subquery" : "window"),
                 "look at other rows with `enrich`, or in a model");
}

Result<std::vector<TableUse>> AnalyzeModel(sql::Engine& engine, ModelSpec& model) {
  const Sql& query = model.query;
  SqlFacts facts = PODIUM_TRY(Located(query, sql::AnalyzeQuery(engine, query.text)));
  model.reads_clock = !facts.clock_reads.empty();
  // A run can tell when an outside table has changed.
  std::erase_if(facts.table_functions,
                [](const Mention& function) { return !FormatScannedBy(function.name).empty(); });
  return TablesNamed(query, facts);
}

Result<std::vector<TableUse>> AnalyzeCheck(sql::Engine& engine, Check& check) {
  auto facts = sql::AnalyzeQuery(engine, check.sql.text);
  check.is_query = facts.has_value() || StartsLikeQuery(check.sql.text);
  if (!check.is_query) facts = sql::AnalyzeExpression(engine, check.sql.text);
  return TablesNamed(check.sql, PODIUM_TRY(Located(check.sql, std::move(facts))));
}

Result<void> CheckRowExpressions(sql::Engine& engine, const SilverSpec& spec) {
  for (const ColumnSpec& column : spec.columns) {
    if (column.sql) PODIUM_TRY(CheckRowExpression(engine, *column.sql, "sql"));
  }
  if (spec.where) PODIUM_TRY(CheckRowExpression(engine, *spec.where, "where"));
  for (const Expectation& expectation : spec.expect) {
    PODIUM_TRY(CheckRowExpression(engine, expectation.predicate, "expect"));
  }
  if (spec.deleted_when) PODIUM_TRY(CheckRowExpression(engine, *spec.deleted_when, "deleted_when"));
  return {};
}

}  // namespace podium::project
