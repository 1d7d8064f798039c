#include "pipeline/validate.h"

#include <algorithm>

#include "lake/views.h"
#include "pipeline/stages.h"
#include "stage/user_sql.h"

namespace podium::pipeline {
namespace {

Result<void> BindAndExpose(const stage::Context& context, const project::Node& node,
                           ColumnsByTable& known) {
  const ColumnsByTable tables = PODIUM_TRY(BindNode(context, node, known));
  for (const auto& [name, columns] : tables) {
    PODIUM_TRY(lake::DefineView(context.engine(), name, engine::EmptyRelation(columns)));
    known[name] = columns;
  }
  return stage::BindChecks(context.engine(), context.project.SettingsOf(node));
}

}  // namespace

Result<void> Validate(const stage::Context& context) {
  ColumnsByTable known;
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
  }
  return {};
}

}  // namespace podium::pipeline
