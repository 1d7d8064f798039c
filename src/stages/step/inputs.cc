#include "stages/step/inputs.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "stages/step/outside_tables.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::step {

Result<void> Expose(const project::Project& project, lake::Lake& lake,
                    std::span<const lake::TableName> inputs, Rows shown) {
  for (const lake::TableName& name : inputs) {
    sql::Relation rows;
    if (const project::ModelSpec* view = project.FindView(name)) {
      PODIUM_TRY(Expose(project, lake, view->inputs, shown));
      PODIUM_TRY(ExposeOutsideTables(project.settings, lake, view->query.text));
      rows = PODIUM_TRY(RowsOf(lake.engine(), *view));
    } else {
      const lake::TablePtr table = PODIUM_TRY(lake.Get(name));
      rows = shown == Rows::kAll ? PODIUM_TRY(table->Scan()) : sql::EmptyRelation(table->columns());
      rows = PODIUM_TRY(lake::AsDeclared(*table, rows));
    }
    PODIUM_TRY(lake::DefineView(lake.engine(), name, rows));
  }
  return {};
}

Result<sql::Relation> RowsOf(sql::Engine& engine, const project::ModelSpec& model) {
  sql::Relation rows = sql::EncloseQuery(model.query.text);
  if (!model.spark_query) return rows;
  return engine.executor().Substitute(rows, model.spark_query->text);
}

std::string DefinitionOf(const project::ModelSpec& model) {
  return model.query.text + (model.spark_query ? model.spark_query->text : "");
}

Result<std::string> VersionOf(const Context& context, const lake::TableName& input) {
  const project::ModelSpec* view = context.project.FindView(input);
  if (view == nullptr) return PODIUM_TRY(context.lake.Get(input))->version();
  std::string parts = DefinitionOf(*view) + ClockAsReadBy(context, *view);
  for (const lake::TableName& name : view->inputs) parts += PODIUM_TRY(VersionOf(context, name));
  parts += PODIUM_TRY(DeclaredTypesOf(context, view->inputs));
  parts +=
      PODIUM_TRY(VersionOfOutsideTables(context.project.settings, context.lake, view->query.text));
  return HashHex(parts);
}

Result<std::string> DeclaredTypesOf(const Context& context,
                                    std::span<const lake::TableName> inputs) {
  std::string types;
  for (const lake::TableName& name : inputs) {
    if (context.project.FindView(name) != nullptr) continue;
    types += PODIUM_TRY(lake::DeclaredTypes::Of(*PODIUM_TRY(context.lake.Get(name)))).ToJson();
  }
  return types;
}

std::string ClockAsReadBy(const Context& context, const project::ModelSpec& model) {
  if (!model.reads_clock) return "";
  const auto facts = sql::AnalyzeQuery(context.engine(), model.query.text);
  const auto gives_date = [](const sql::Mention& read) {
    return EqualsIgnoringCase(read.name, "current_date") || read.name == "today";
  };
  const bool reads_only_date = facts && std::ranges::all_of(facts->clock_reads, gives_date);
  return reads_only_date ? FormatDate(FloorDiv(context.now, kDay)) : FormatInstant(context.now);
}

std::string DayOf(const std::string& time) {
  return PODIUM_SQL("make_timestamp(epoch_us({time}))::DATE", time);
}

std::string IsAmong(const std::string& value, const std::string& query) {
  return PODIUM_SQL("({value} IN ({query})) IS TRUE", value, query);
}

Result<std::vector<std::string>> JsonRows(sql::Engine& engine, const std::string& query) {
  const std::string readable = engine.MakeReadable(query);
  const std::vector<sql::Column> columns = PODIUM_TRY(engine.Describe(readable));
  std::vector<std::string> rows;
  PODIUM_TRY(engine.ForEachBatch(readable, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      sql::AppendJsonRow(rows.emplace_back(), columns, batch, row);
    }
  }));
  return rows;
}

}  // namespace podium::step
