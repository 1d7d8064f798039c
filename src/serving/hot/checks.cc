#include "serving/hot/checks.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/online_table.h"

namespace podium::serving {

bool HasBlockingChecks(const project::TableSettings& table) {
  return !std::ranges::all_of(table.checks, &project::Check::warn_only);
}

std::optional<std::string> PassesChecksSql(sql::Engine& engine, const project::TableSettings& table,
                                           const std::vector<sql::Column>& columns) {
  std::vector<std::string> predicates;
  for (const project::Check& check : table.checks) {
    if (check.warn_only) continue;
    if (check.is_query) return std::nullopt;
    const auto facts = sql::AnalyzeExpression(engine, check.sql.text);
    if (!facts || facts->has_subquery || !facts->clock_reads.empty()) return std::nullopt;
    predicates.push_back(sql::Enclose(check.sql.text) + " IS NOT FALSE");
  }
  if (predicates.empty()) return "true";
  // A row on which a check raises an error stops the table too.
  const std::string all = sql::Try(Join(predicates, " AND "));
  std::string passes = PODIUM_SQL("({all} IS TRUE)", all);
  const sql::Relation rows = sql::EmptyRelation(columns);
  if (!engine.Describe(PODIUM_SQL("SELECT {passes} FROM {rows}", passes, rows)))
    return std::nullopt;
  return passes;
}

Result<std::unique_ptr<GroupChecks>> GroupChecks::Make(const features::Plan& plan) {
  auto checks = std::make_unique<GroupChecks>(PODIUM_TRY(sql::OpenSandbox()), plan);
  sql::Engine& engine = *checks->sandbox_.engine;
  std::vector<sql::Column> inputs = plan.RealtimeColumns();
  const std::optional<std::string> passes = PassesChecksSql(engine, plan.spec.table, inputs);
  if (!passes) return nullptr;
  // A store's ids are text.
  inputs.front().type = {};
  const std::string type = plan.entity.type.ToSql();
  checks->query_ =
      PODIUM_TRY(sql::RowQuery::Prepare(engine, inputs, [&](const sql::Relation& rows) {
        return PODIUM_SQL(R"(
        SELECT {passes}
        FROM (SELECT * REPLACE (TRY_CAST({name} AS {type}) AS {name}) FROM {rows}))",
                          *passes, sql::QuoteName(plan.entity.name), type, rows);
      }));
  return checks;
}

std::vector<bool> GroupChecks::Pass(std::span<const std::string_view> ids,
                                    std::span<const Record> records, Micros at) {
  std::vector<bool> passes(ids.size());
  const Result<std::vector<Row>> rows = evaluator_.Evaluate(ids, records, at);
  if (!rows) return passes;
  const auto write = [&](std::span<sql::VectorWriter> columns, size_t first, size_t count) {
    for (size_t row = 0; row < count; ++row) {
      const std::vector<sql::Value>& values = (*rows)[first + row].values;
      columns.front().SetText(row, ids[first + row]);
      for (size_t i = 0; i < values.size(); ++i) sql::WriteValue(values[i], columns[i + 1], row);
      columns.back().SetInteger(row, at);
    }
  };
  std::ignore = query_->Run(ids.size(), write, [&](const sql::Batch& batch, size_t first) {
    for (size_t row = 0; row < batch.rows(); ++row) passes[first + row] = batch[0].At<bool>(row);
  });
  return passes;
}

}  // namespace podium::serving
