#include "pipeline/query.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql_analysis.h"
#include "stage/inputs.h"

namespace podium::pipeline {
namespace {

void ExposeAll(Session& session) {
  std::vector<lake::TableName> names = session.lake().List();
  for (const project::ModelSpec& model : session.project().models) {
    if (model.view) names.push_back(model.table.name);
  }
  // A table that cannot be read matters only to a query that uses it, which then fails to bind.
  for (const lake::TableName& name : names) std::ignore = ExposeTable(session, name);
}

bool IsEngineCatalog(const engine::Mention& mention) {
  return EqualsIgnoringCase(mention.qualifier, "information_schema") ||
         EqualsIgnoringCase(mention.qualifier, "pg_catalog") || mention.name.starts_with("duckdb_");
}

}  // namespace

Result<void> ExposeTable(Session& session, const lake::TableName& name) {
  return stage::Expose(session.project(), session.lake(), {&name, 1});
}

Result<void> ExposeTablesFor(Session& session, const std::string& sql) {
  // Only views need the project, so the lake stays readable while it has a mistake.
  const Result<void> loaded = session.LoadProject();
  const auto facts = engine::AnalyzeQuery(session.engine(), sql);
  if (!facts || ToLower(Trim(sql)).starts_with("show") ||
      std::ranges::any_of(facts->tables, IsEngineCatalog) ||
      std::ranges::any_of(facts->table_functions, IsEngineCatalog)) {
    ExposeAll(session);
    return {};
  }
  for (const engine::Mention& table : facts->tables) {
    const bool is_file = table.qualifier.empty() && table.name.contains('.');
    if (is_file) continue;
    const std::string typed =
        table.qualifier.empty() ? table.name : table.qualifier + "." + table.name;
    Result<lake::TableName> name = session.ResolveName(typed);
    if (!name) {
      if (!loaded) name.error().hint = "if it is a view, first mend " + loaded.error().message;
      return Fail(Code::kSql, name.error().message, name.error().hint);
    }
    if (table.qualifier.empty()) {
      return Fail(Code::kSql, Format("there is no table `{}`", typed),
                  Format("did you mean `{}`?", name->ToString()));
    }
    PODIUM_TRY(ExposeTable(session, *name));
  }
  return {};
}

}  // namespace podium::pipeline
