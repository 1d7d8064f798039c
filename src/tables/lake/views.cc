#include "tables/lake/views.h"

#include "base/text.h"
#include "io/sql/cluster.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {

Result<void> DefineView(sql::Engine& engine, const TableName& name, const std::string& query) {
  if (engine.cluster() != nullptr) engine.cluster()->NoteView(name.ToString(), query);
  return engine.Execute(
      PODIUM_SQL("CREATE SCHEMA IF NOT EXISTS memory.{space}; CREATE OR REPLACE VIEW memory.{name} "
                 "AS FROM {query}",
                 sql::QuoteName(name.space), QuoteTable(name), query));
}

std::string QuoteTable(const TableName& name) {
  return sql::QuoteName(name.space) + "." + sql::QuoteName(name.name);
}

}  // namespace podium::lake
