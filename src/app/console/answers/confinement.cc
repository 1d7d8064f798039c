#include "app/console/answers/confinement.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/query/query.h"

namespace podium::console {
namespace {

/// The table functions that only compute.
constexpr auto kTableFunctions = std::to_array<std::string_view>(
    {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"});

/// The other functions that reach past their arguments: to settings, the catalog, the log, or SQL
/// that is hidden in a string.
constexpr auto kForbiddenFunctions = std::to_array<std::string_view>(
    {"current_setting", "getenv", "getvariable", "json_serialize_plan", "write_log",
     "get_block_size", "format_type", "pg_get_viewdef", "pg_get_constraintdef"});

std::unexpected<Error> Forbidden(const std::string& what) {
  return Fail(Code::kSql,
              Format("console SQL only reads the lake's tables, so it cannot use `{}`", what),
              "`podium sql` can");
}

Result<void> VetTable(const operations::Session& session, const sql::Mention& table) {
  // A table at an earlier moment is in a space such as `silver@v123`.
  const std::string space = table.qualifier.substr(0, table.qualifier.find('@'));
  const std::string typed = space.empty() ? table.name : space + "." + table.name;
  const Result<lake::TableName> name = session.ResolveName(typed);
  if (name && !space.empty()) return {};
  return Fail(Code::kSql, Format("the lake has no table `{}`", typed),
              name ? Format("did you mean {}?", name->ToString()) : name.error().hint);
}

Result<void> AddFolders(operations::Session& session, const lake::TableName& name,
                        std::vector<std::string>& folders) {
  lake::Lake& lake = session.lake();
  const lake::TablePtr table = PODIUM_TRY(lake.Find(name));
  if (table == nullptr) return {};
  const std::string folder =
      lake.store().EnginePath(lake.Resolve(table->metadata().location + "/"));
  folders.push_back(sql::QuoteText(folder));
  // DuckDB also judges a path as it is given to `read_parquet`, with its wildcards escaped.
  folders.push_back(sql::QuotePath(folder));
  return {};
}

}  // namespace

Result<void> Vet(const operations::Session& session, const std::string& sql) {
  const auto facts = sql::AnalyzeQuery(session.engine(), sql);
  if (!facts) {
    const sql::SyntaxError& error = facts.error();
    const int line = sql::LinesBefore(sql, error.offset) + 1;
    return Fail(Code::kSql, line > 1 ? Format("line {}: {}", line, error.message) : error.message,
                error.hint);
  }
  for (const sql::Mention& function : facts->table_functions) {
    if (!std::ranges::contains(kTableFunctions, function.name)) return Forbidden(function.name);
  }
  for (const sql::Mention& function : facts->functions) {
    if (std::ranges::contains(kForbiddenFunctions, function.name) ||
        function.name.starts_with("podium_")) {
      return Forbidden(function.name);
    }
  }
  for (const sql::Mention& table : facts->tables) PODIUM_TRY(VetTable(session, table));
  return {};
}

Result<void> Confine(operations::Session& session, const std::string& sql) {
  std::vector<std::string> folders;
  for (const lake::TableName& name : operations::TablesReadBy(session, sql)) {
    PODIUM_TRY(AddFolders(session, name, folders));
  }
  // Podium itself changes the settings that stay open: to connect, and to prune files.
  return session.engine().Execute(PODIUM_SQL(R"(
      SET allowed_directories = [{folders}];
      SET enable_external_access = false;
      SET allowed_configs = ['errors_as_json', 'enable_progress_bar_print', 'disabled_optimizers'];
      SET lock_configuration = true)",
                                             Join(folders, ", ")));
}

}  // namespace podium::console
