#include "tables/lake/write/removed_rows.h"

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/executor.h"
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

std::string ColumnsOf(const Table& table) { return sql::QuoteNames(sql::NamesOf(table.columns())); }

}  // namespace

Result<void> RememberRemoved(const TableWriter& writer, const sql::Relation& rows) {
  const Table& base = *writer.base();
  sql::Engine& engine = base.services().engine;
  if (!engine.executor().capabilities().uses_local_caches) return {};
  // No column of a table can have the name of `kPosition`.
  return engine.Execute(
      Format("CREATE OR REPLACE TEMP TABLE {} AS SELECT {}, {} AS {} FROM {} LIMIT {}",
             TempTableFor(base.name()), ColumnsOf(base), Step(base.version(), writer.version()),
             kPosition, rows, kMostRows));
}

std::optional<sql::Relation> RecallRemoved(const Table& table, const std::string& version,
                                           int64_t count) {
  sql::Engine& engine = table.services().engine;
  if (count == 0 || !engine.executor().capabilities().uses_local_caches) return std::nullopt;
  std::string rows = Format("(SELECT {} FROM {} WHERE {} = {})", ColumnsOf(table),
                            TempTableFor(table.name()), kPosition, Step(version, table.version()));
  const std::string is_there = "SELECT count(*) FROM duckdb_tables() WHERE table_name = " +
                               sql::QuoteText(TempTableFor(table.name()));
  if (engine.Integer(is_there).value_or(0) == 0) return std::nullopt;
  if (engine.Integer("SELECT count(*) FROM " + rows).value_or(0) != count) return std::nullopt;
  return rows;
}

}  // namespace podium::lake
