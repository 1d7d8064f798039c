#include "operations/run/validate.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "operations/run/stages.h"
#include "operations/run/validate_rankings.h"
#include "project/yaml/source_text.h"
#include "stages/step/copied_types.h"
#include "stages/step/outside_tables.h"
#include "stages/step/user_sql.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

Result<void> BindAndExpose(const step::Context& context, const project::Node& node,
                           ColumnsByTable& known) {
  const project::FeatureSpec* group = context.project.FindFeatures(node.name);
  if (group != nullptr && group->is_history) PODIUM_TRY(ValidateLearning(context, *group, known));
  const ColumnsByTable tables = PODIUM_TRY(BindNode(context, node, known));
  sql::Engine& engine = context.engine();
  const auto own = tables.find(node.name);
  const lake::DeclaredTypes copied =
      PODIUM_TRY(step::CopiedTypes(engine, context.project, node.name,
                                   own != tables.end() ? own->second : std::vector<sql::Column>()));
  for (const auto& [name, columns] : tables) {
    known[name] = columns;
    // Binding a model has made it known.
    if (node.kind == project::Node::Kind::kModel) continue;
    const sql::Relation rows = sql::EmptyRelation(columns);
    PODIUM_TRY(lake::DefineView(
        engine, name, name.space == node.name.space ? copied.Restore(rows, columns) : rows));
  }
  return step::BindChecks(context.engine(), context.project.SettingsOf(node));
}

std::unexpected<Error> UnknownTable(const step::Context& context, const project::ModelSpec& model,
                                    const lake::TableName& name) {
  project::Place place = model.query.place;
  const auto facts = sql::AnalyzeQuery(context.engine(), model.query.text);
  for (const sql::Mention& table : facts ? facts->tables : std::vector<sql::Mention>()) {
    if (ToLower(Format("{}.{}", table.qualifier, table.name)) == name.ToString()) {
      place = project::PlaceIn(model.query, table.offset);
    }
  }
  std::vector<std::string> known = project::NamesOf(context.lake.List());
  known.append_range(project::NamesOf(context.project.graph, &project::Node::name));
  const std::string hint = DidYouMean(name.ToString(), known);
  return project::Invalid(
      place, Format("unknown table `{}`", name.ToString()),
      hint.empty() ? "name a table of the project, or create this one with another engine" : hint);
}

/// The tables of other engines that models read.
Result<ColumnsByTable> ExposeOutsideTables(const step::Context& context) {
  ColumnsByTable tables;
  for (const project::ModelSpec& model : context.project.models) {
    for (const lake::TableName& name : model.inputs) {
      if (name.role() != TableRole::kForeign) continue;
      const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
      if (table == nullptr) return UnknownTable(context, model, name);
      tables[name] = table->columns();
      PODIUM_TRY(lake::DefineView(context.engine(), name, sql::EmptyRelation(tables[name])));
    }
  }
  return tables;
}

}  // namespace

Result<void> Validate(const step::Context& context) {
  ColumnsByTable known = PODIUM_TRY(ExposeOutsideTables(context));
  std::set<lake::TableName> may_grow;
  for (const project::Node& node : context.project.graph) {
    const project::SilverSpec* silver = context.project.FindSilver(node.name);
    const bool input_may_grow = std::ranges::any_of(
        node.upstream, [&](const lake::TableName& name) { return may_grow.contains(name); });
    if (input_may_grow ||
        (silver != nullptr && silver->on_new_field == project::OnNewField::kAdd)) {
      may_grow.insert(node.name);
    }
    const bool inputs_are_known = std::ranges::all_of(
        node.upstream, [&](const lake::TableName& name) { return known.contains(name); });
    if (!inputs_are_known) continue;
    Result<void> bound = BindAndExpose(context, node, known);
    if (!bound && !input_may_grow) return bound;
    if (const project::FeatureSpec* group = context.project.FindFeatures(node.name)) {
      PODIUM_TRY(RefuseTextOrder(context.engine(), context.project, *group));
    }
  }
  return ValidateRankings(context, known);
}

bool ReadsOthersTables(const project::ModelSpec& model) {
  return step::MayNameOutsideTables(model.query.text) ||
         !std::ranges::all_of(model.inputs, iceberg::IsPipelineSpace, &lake::TableName::space);
}

Result<void> CheckSamePlaces(const project::Settings& before, const project::Settings& after) {
  if (before.lake == after.lake && before.catalog.url == after.catalog.url &&
      before.online == after.online) {
    return {};
  }
  return Fail(Code::kInvalidProject, "`lake`, `catalog` or `online` has changed in podium.yaml",
              "restart `podium serve`, or change it back");
}

}  // namespace podium::operations
