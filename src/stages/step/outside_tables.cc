#include "stages/step/outside_tables.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/sql_rules.h"
#include "tables/formats/outside.h"
#include "tables/lake/views.h"

namespace podium::step {
namespace {

/// A format, and a location as written.
using Call = std::pair<std::string, std::string>;

/// Each call is parsed alone, since a whole statement can be only if it is a plain SELECT.
Result<std::set<Call>> FindCalls(sql::Engine& engine, const std::string& query) {
  std::set<Call> calls;
  if (!MayNameOutsideTables(query)) return calls;
  const std::vector<sql::Token> tokens = sql::Tokenize(query);
  for (auto token = tokens.begin(); token + 1 < tokens.end(); ++token) {
    const std::string name = ToLower(token->Name());
    if (project::FormatScannedBy(name).empty() || !token[1].Is("(")) continue;
    const auto close =
        std::find_if(token, tokens.end() - 1, [](const sql::Token& it) { return it.Is(")"); });
    const std::string call = query.substr(token->offset, close->end() - token->offset);
    const auto facts = sql::AnalyzeQuery(engine, "FROM " + call).value_or(sql::SqlFacts());
    if (facts.table_functions.empty() || facts.table_functions[0].argument.empty()) {
      return Fail(Code::kSql, Format("`{}` takes one location, in quotes", name),
                  Format("write it like {}('../warehouse/orders')", name));
    }
    calls.emplace(project::FormatScannedBy(name), facts.table_functions[0].argument);
  }
  return calls;
}

}  // namespace

bool MayNameOutsideTables(const std::string& query) {
  const std::string text = ToLower(query);
  return text.contains("iceberg_scan") || text.contains("delta_scan") || text.contains("hudi_scan");
}

Result<void> ExposeOutsideTables(const project::Settings& settings, lake::Lake& lake,
                                 const std::string& query) {
  const std::string state_folder = settings.folder + "/.podium";
  const lake::Services services{lake.engine(), lake.store(), state_folder};
  for (const auto& [format, written] : PODIUM_TRY(FindCalls(lake.engine(), query))) {
    const formats::OutsideRows rows = PODIUM_TRY(
        formats::ReadOutside(services, formats::Outside::At(written, format, settings.folder)));
    // Each location has a view, which the function finds by the digits of its argument.
    const sql::TextRows digits = PODIUM_TRY(
        lake.engine().Texts(PODIUM_SQL("SELECT md5({written})", sql::QuoteText(written))));
    const lake::TableName view{"outside", Format("{}_{}", format, digits.at(0).at(0).value_or(""))};
    PODIUM_TRY(lake::DefineView(lake.engine(), view, PODIUM_TRY(rows.Scan(services))));
    PODIUM_TRY(lake.engine().Execute(PODIUM_SQL(R"(
        CREATE OR REPLACE MACRO {format}_scan(location) AS TABLE
        FROM query_table('outside.{format}_' || md5(location)))",
                                                format)));
  }
  return {};
}

Result<std::string> VersionOfOutsideTables(const project::Settings& settings, lake::Lake& lake,
                                           const std::string& query) {
  std::string versions;
  for (const auto& [format, written] : PODIUM_TRY(FindCalls(lake.engine(), query))) {
    versions += PODIUM_TRY(formats::OutsideVersion(
        {lake.engine(), lake.store()}, formats::Outside::At(written, format, settings.folder)));
    versions += '\n';
  }
  return versions.empty() ? versions : HashHex(versions);
}

}  // namespace podium::step
