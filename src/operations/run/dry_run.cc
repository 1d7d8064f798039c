
#include "operations/run/rollback.h"
#include "operations/run/stages.h"
#include "stages/models/model.h"

namespace podium::operations {
namespace {

using step::Action;

/// What the node will need once the run has changed the tables in `earlier`.
Result<step::Work> PlanAfter(const step::Context& context, const project::Node& node,
                             const TableSet& earlier) {
  const project::ModelSpec* model = context.project.FindModel(node.name);
  // A model's checks may read more tables, but its rows are not made from them.
  std::vector<lake::TableName> changing = model != nullptr ? model->inputs : node.upstream;
  std::erase_if(changing, [&](const lake::TableName& name) { return !earlier.contains(name); });
  Result<step::Work> work =
      model != nullptr ? models::PlanRefresh(context, *model, changing) : PlanNode(context, node);
  if (changing.empty() || (work && (model != nullptr || work->FromScratch()))) return work;
  if ((model == nullptr || !model->view) && PODIUM_TRY(context.lake.Find(node.name)) == nullptr) {
    return step::Work{Action::kCreate, "it is new"};
  }
  // A table cannot be planned while an input is missing, or lacks the columns that it will get.
  return step::Work{work ? Action::kUpdate : Action::kRebuild, models::WillChange(changing)};
}

}  // namespace

Result<std::vector<TableReport>> PlanRun(const step::Context& context, const TableSet& selected,
                                         bool resume) {
  std::vector<TableReport> reports;
  TableSet changing;
  for (const project::Node& node : context.project.graph) {
    if (!selected.contains(node.name)) continue;
    if (std::optional<TableReport> held = ReportIfHeld(context.lake, node.name); held && !resume) {
      reports.push_back(*std::move(held));
      continue;
    }
    const step::Work work = PODIUM_TRY(PlanAfter(context, node, changing));
    reports.push_back({.name = node.name, .outcome = {.work = work}});
    if (work.action == Action::kNone) continue;
    changing.insert(node.name);
    for (const Output& output : OutputsOf(context.project, node)) changing.insert(output.name);
  }
  return reports;
}

}  // namespace podium::operations
