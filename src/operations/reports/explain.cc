#include "operations/reports/explain.h"

#include "operations/run/lineage.h"
#include "operations/run/validate.h"

namespace podium::operations {
namespace {

Result<Explained> ExplainNode(const step::Context& context, const project::Node& node) {
  using enum project::Node::Kind;
  const auto of_stage = [&](const char* step) {
    return Explained{node.name, "update", {.steps = {step}}};
  };
  if (node.kind == kBronze) return of_stage("appends the records that it has not read");
  if (node.kind == kSilver)
    return of_stage("judges the new records, and rewrites the rows that they change");
  const project::ModelSpec* model = context.project.FindModel(node.name);
  if (model == nullptr)
    return of_stage("recomputes the entities that new rows or the clock change");
  if (model->view) {
    return Explained{
        node.name, "view", {.steps = {"stores no rows; a model that reads it follows its tables"}}};
  }
  const models::Explanation explanation = PODIUM_TRY(models::Explain(context, *model));
  return Explained{node.name, explanation.is_updated ? "update" : "rebuild", explanation};
}

}  // namespace

Result<std::vector<Explained>> Explain(Session& session, const std::string& table) {
  const project::Node* only = table.empty() ? nullptr : PODIUM_TRY(NodeOf(session, table));
  const step::Context context = PODIUM_TRY(session.MakeContext(WallClock()));
  PODIUM_TRY(Validate(context));
  std::vector<Explained> explained;
  for (const project::Node& node : context.project.graph) {
    if (only != nullptr ? node.name != only->name : node.kind != project::Node::Kind::kModel)
      continue;
    explained.push_back(PODIUM_TRY(ExplainNode(context, node)));
  }
  return explained;
}

}  // namespace podium::operations
