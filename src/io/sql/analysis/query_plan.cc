#include "io/sql/analysis/query_plan.h"

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {

Result<std::string> SerializePlan(Engine& engine, const std::string& sql, PlanStage stage) {
  const EmbeddedScope embedded(engine);
  const bool optimizes = stage == PlanStage::kOptimized;
  const TextRows rows = PODIUM_TRY(engine.Texts(PODIUM_SQL(
      "SELECT json_serialize_plan({sql}, optimize := {optimizes})", QuoteText(sql), optimizes)));
  std::string plan = rows[0][0].value_or("");
  // DuckDB writes these as bare words, which are not JSON.
  for (const char* word : {"NaN", "Infinity", "-Infinity"}) {
    plan = ReplaceAll(plan, Format(R"("value":{})", word), R"("value":"")");
  }
  return plan;
}

Relation StandIn(const std::string& marker, const std::vector<Column>& columns) {
  std::vector<std::string> values = {QuoteText(marker)};
  std::vector<std::string> outputs;
  for (const Column& column : columns) {
    outputs.push_back(PODIUM_SQL("column{size} AS {name}", values.size(), QuoteName(column.name)));
    values.push_back("NULL::" + column.type.ToSql());
  }
  return PODIUM_RELATION("SELECT {outputs} FROM repeat_row({values}, num_rows = 1000000)",
                         Join(outputs, ", "), Join(values, ", "));
}

}  // namespace podium::sql
