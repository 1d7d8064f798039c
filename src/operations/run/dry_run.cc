
#include "operations/run/rollback.h"
#include "operations/run/stages.h"
#include "stages/models/model.h"

namespace podium::operations {
namespace {

using step::Action;

/// Those of a node's inputs that the run will change. A model's checks may read more tables, but
/// its rows are not made from them.
std::vector<lake::TableName> ChangingInputs(const project::Project& project,
                                            const project::Node& node, const TableSet& changing) {
  const project::ModelSpec* model = project.FindModel(node.name);
  std::vector<lake::TableName> inputs = model != nullptr ? model->inputs : node.upstream;
  std::erase_if(inputs, [&](const lake::TableName& name) { return !changing.contains(name); });
  return inputs;
}

Result<step::Work> PlanAfter(const step::Context& context, const project::Node& node,
                             const std::vector<lake::TableName>& changing) {
  const project::ModelSpec* model = context.project.FindModel(node.name);
  Result<step::Work> work =
      model != nullptr ? models::PlanRefresh(context, *model, changing) : PlanNode(context, node);
  if (changing.empty() || (work && (model != nullptr || work->FromScratch()))) return work;
  const bool is_stored = !OutputsOf(context.project, node).empty();
  if (is_stored && PODIUM_TRY(context.lake.Find(node.name)) == nullptr) {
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
    const step::Work work =
        PODIUM_TRY(PlanAfter(context, node, ChangingInputs(context.project, node, changing)));
    reports.push_back({.name = node.name, .outcome = {.work = work}});
    if (work.action == Action::kNone) continue;
    changing.insert(node.name);
    for (const Output& output : OutputsOf(context.project, node)) changing.insert(output.name);
  }
  return reports;
}

}  // namespace podium::operations
