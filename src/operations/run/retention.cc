#include "operations/run/retention.h"

#include "base/text.h"
#include "operations/upkeep/retention.h"
#include "stages/silver/backlog.h"
#include "stages/silver/refresh.h"

namespace podium::operations {
namespace {

/// `RunNode` from scratch if the table lacks rows that `retain` now keeps. Says whether it did.
Result<bool> BringOldRowsBack(const step::Context& context, const project::Node& node,
                              step::Outcome& outcome) {
  if (context.full_refresh || !PODIUM_TRY(upkeep::NeedsOldRowsBack(context, node.name))) {
    return false;
  }
  const std::string reason = "`retain` keeps rows that it had dropped";
  outcome = {};
  if (const project::SilverSpec* spec = context.project.FindSilver(node.name)) {
    PODIUM_TRY(silver::Replay(context, *spec, reason, outcome));
    return true;
  }
  step::Context refreshing = context;
  refreshing.full_refresh = true;
  PODIUM_TRY(RunNode(refreshing, node, {}, outcome));
  outcome.work.reason = reason;
  return true;
}

}  // namespace

Result<void> RunAndRetain(const step::Context& context, const project::Node& node,
                          const std::set<std::string>& mark_read, step::Outcome& outcome) {
  // Bronze's turn comes when silver has read it.
  if (node.kind == project::Node::Kind::kBronze) return RunNode(context, node, mark_read, outcome);
  if (!PODIUM_TRY(BringOldRowsBack(context, node, outcome))) {
    PODIUM_TRY(RunNode(context, node, mark_read, outcome));
    if (outcome.work.action == step::Action::kUpdate) {
      PODIUM_TRY(BringOldRowsBack(context, node, outcome));
    }
  }
  const int64_t dropped = outcome.rows.expired;
  if (dropped == 0) return {};
  outcome.rows.deleted += dropped;
  outcome.notes.push_back("`retain` dropped " + Counted(dropped, "old row"));
  return {};
}

Result<bool> OutlivesBronze(const step::Context& context, const lake::TableName& name) {
  const project::SilverSpec* spec = context.project.FindSilver(name);
  if (spec == nullptr) return false;
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
  const lake::TablePtr source = PODIUM_TRY(context.lake.Find(spec->from));
  return table != nullptr && source != nullptr && silver::OutlivesBronze(*table, *source);
}

}  // namespace podium::operations
