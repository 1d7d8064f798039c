#include "tables/lake/views.h"

#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {

Result<void> DefineView(sql::Engine& engine, const TableName& name, const sql::Relation& rows) {
  engine.executor().NoteView(name.ToString(), rows);
  return engine.Execute(PODIUM_SQL(R"(
      CREATE SCHEMA IF NOT EXISTS {catalog}.{space};
      CREATE OR REPLACE VIEW {catalog}.{name} AS FROM {rows})",
                                   engine.catalog(), sql::QuoteName(name.space), QuoteTable(name),
                                   rows));
}

sql::Relation QuoteTable(const TableName& name) {
  return sql::Relation::Named(sql::QuoteName(name.space) + "." + sql::QuoteName(name.name));
}

}  // namespace podium::lake
