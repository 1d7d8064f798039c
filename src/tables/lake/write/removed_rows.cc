#include "tables/lake/write/removed_rows.h"

#include "base/hash.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

/// More would take memory from the tables that are still to be built.
constexpr int64_t kMostRows = 500'000;

std::string TempTableFor(const TableName& name) {
  return "podium_removed_" + HashHex(name.ToString());
}

std::string Step(const std::string& from, const std::string& to) {
  return sql::QuoteText(from + " " + to);
}

}  // namespace

Result<void> RememberRemoved(const TableWriter& writer, const sql::Relation& rows) {
  const Table& base = *writer.base();
  sql::Engine& engine = base.services().engine;
  if (!engine.executor().capabilities().uses_local_caches) return {};
  const std::string kept = TempTableFor(base.name());
  const std::string step = Step(base.version(), writer.version());
  // No column of a table can have the name of `kPosition`.
  return engine.Execute(PODIUM_SQL(R"(
      CREATE OR REPLACE TEMP TABLE {kept} AS
      SELECT {columns}, {step} AS _position FROM {rows} LIMIT {kMostRows})",
                                   kept, sql::QuoteNames(sql::NamesOf(base.columns())), step, rows,
                                   kMostRows));
}

std::optional<sql::Relation> RecallRemoved(const Table& table, const std::string& version,
                                           int64_t count) {
  sql::Engine& engine = table.services().engine;
  if (count == 0 || !engine.executor().capabilities().uses_local_caches) return std::nullopt;
  const std::string kept = TempTableFor(table.name());
  const std::string step = Step(version, table.version());
  sql::Relation rows = PODIUM_RELATION("SELECT {columns} FROM {kept} WHERE _position = {step}",
                                       sql::QuoteNames(sql::NamesOf(table.columns())), kept, step);
  const std::string is_there =
      PODIUM_SQL("SELECT count(*) FROM duckdb_tables() WHERE table_name = '{kept}'", kept);
  if (engine.Integer(is_there).value_or(0) == 0) return std::nullopt;
  if (engine.Integer(PODIUM_SQL("SELECT count(*) FROM {rows}", rows)).value_or(0) != count)
    return std::nullopt;
  return rows;
}

}  // namespace podium::lake
