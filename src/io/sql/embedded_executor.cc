#include "io/sql/embedded_executor.h"

#include "io/sql/repeats/own_executor.h"
#include "io/sql/sql_format.h"

namespace podium::sql {

Result<int64_t> EmbeddedExecutor::CreateTable(const Relation& table, const std::string& query,
                                              Visibility visibility) {
  const char* const kind = visibility == Visibility::kEngineOnly ? "TEMP TABLE" : "TABLE";
  return engine_.Integer(PODIUM_SQL("CREATE {kind} {table} AS {query}", kind, table, query));
}

Result<int64_t> EmbeddedExecutor::Insert(const Relation& table, const std::string& query) {
  if (HeldTables& held = OwnExecutor::Of(engine_).tables; held.Has(table)) {
    return held.Replace(table, PODIUM_SQL("FROM {table} UNION ALL ({query})", table, query));
  }
  return engine_.Integer(PODIUM_SQL("INSERT INTO {table} {query}", table, query));
}

Result<int64_t> EmbeddedExecutor::Delete(const Relation& table, const std::string& predicate) {
  if (HeldTables& held = OwnExecutor::Of(engine_).tables; held.Has(table)) {
    return -PODIUM_TRY(held.Replace(
        table, PODIUM_SQL("FROM {table} WHERE ({predicate}) IS NOT TRUE", table, predicate)));
  }
  return engine_.Integer(PODIUM_SQL("DELETE FROM {table} WHERE {predicate}", table, predicate));
}

Result<void> EmbeddedExecutor::DropTable(const Relation& table) {
  return engine_.Execute(PODIUM_SQL("DROP TABLE {table}", table));
}

}  // namespace podium::sql
