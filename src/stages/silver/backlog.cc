#include "stages/silver/backlog.h"

#include "base/text.h"
#include "stages/bronze/foreign_changes.h"
#include "stages/bronze/table.h"
#include "stages/silver/definition.h"
#include "stages/silver/published.h"
#include "stages/step/publish.h"
#include "stages/step/retention.h"

namespace podium::silver {
namespace {

/// The checkpoint of a table that has read all of `source` and of the tables that it copies from.
Result<step::Checkpoint> GoalOf(const step::Context& context, const Plan& plan,
                                const lake::Table& source) {
  auto goal = step::Checkpoint::From(PODIUM_TRY(bronze::ReadHead(source)).ToProgress());
  goal.definition = plan.Fingerprint();
  goal.source = plan.spec.from.name;
  if (const auto limit = plan.spec.max_quarantined) goal.max_quarantined = Format("{}", *limit);
  if (plan.source.table.retain || step::RowsExpired(source) > 0) {
    goal.definition_text = DefinitionText(plan);
    goal.records = PODIUM_TRY(source.CountRows()) + step::RowsExpired(source);
  }
  for (const project::EnrichSpec& enrich : plan.spec.enrich) {
    goal.versions[enrich.from] = PODIUM_TRY(context.lake.Get(enrich.from))->version();
  }
  return goal;
}

/// For a table that can be carried on from its checkpoint.
Result<Backlog> AsUpdate(const step::Context& context, const Plan& plan, Backlog backlog) {
  const step::Checkpoint& done = *backlog.done;
  std::vector<std::string> reasons;
  if (backlog.goal.batch > done.batch) reasons.push_back(plan.spec.from.ToString());
  if (backlog.goal.max_quarantined != done.max_quarantined) {
    reasons.emplace_back("`max_quarantined`");
  }
  for (const project::EnrichSpec& enrich : plan.spec.enrich) {
    const lake::TablePtr theirs = PODIUM_TRY(context.lake.Get(enrich.from));
    std::optional<lake::Changes>& changes = backlog.changes.emplace_back();
    if (done.VersionOf(enrich.from) == theirs->version()) continue;
    reasons.push_back(enrich.from.ToString());
    changes = PODIUM_TRY(lake::ChangesSince(*theirs, done.VersionOf(enrich.from)));
    if (!changes && !backlog.outlives_bronze) {
      backlog.work = {step::Action::kRebuild, reasons.back() + " was rebuilt"};
      backlog.changes.clear();
      return backlog;
    }
    backlog.enriches_all_again |= !changes;
  }
  backlog.last_batch = done.batch;
  if (!reasons.empty()) backlog.work = {step::Action::kUpdate, Join(reasons, " and ") + " changed"};
  return backlog;
}

/// A source under a new name is a new table, with only what its files or topic still hold.
Result<void> CheckNoSourceIsLeftBehind(const step::Context& context, const lake::TableName& name,
                                       const Backlog& backlog) {
  const auto before = lake::TableName::Of(TableRole::kBronze, backlog.done->source);
  if (before.name.empty() || before == backlog.bronze->name()) return {};
  const lake::TablePtr left = PODIUM_TRY(context.lake.Find(before));
  if (left == nullptr) return {};
  if (step::OutlivesBronze(*PODIUM_TRY(context.lake.Get(name)), *left)) {
    return Fail(
        Code::kUnsupported,
        Format("it holds the only copy of rows that `retain` has dropped from {}; a rebuild "
               "from {} is refused",
               before.ToString(), backlog.bronze->name().ToString()),
        Format("read {} again, or start over with `podium run --accept {}`", before.ToString(),
               name.ToString()));
  }
  const int64_t rows = PODIUM_TRY(left->CountRows());
  if (rows == 0 || context.project.FindBronze(before) != nullptr) return {};
  return Fail(Code::kUnsupported,
              Format("it was made from the {} of {}, which has left the project; a rebuild from "
                     "the {} of {} is refused",
                     Counted(rows, "row"), before.ToString(),
                     Counted(PODIUM_TRY(backlog.bronze->CountRows()), "row"),
                     backlog.bronze->name().ToString()),
              Format("a source cannot be renamed, so give it its name `{}` again, or start over "
                     "with `podium run --accept {}`",
                     before.name, name.ToString()));
}

}  // namespace

Result<Backlog> FindBacklog(const step::Context& context, const Plan& plan,
                            const std::string& replay_reason) {
  const lake::TableName& name = plan.spec.table.name;
  Backlog backlog{.bronze = PODIUM_TRY(context.lake.Get(plan.spec.from))};
  backlog.goal = PODIUM_TRY(GoalOf(context, plan, *backlog.bronze));

  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
  if (table != nullptr) backlog.done = LastCheckpoint(*table);
  const step::Checkpoint last = backlog.done.value_or(step::Checkpoint());
  backlog.outlives_bronze = table != nullptr && step::OutlivesBronze(*table, *backlog.bronze) &&
                            (last.source.empty() || last.source == backlog.goal.source);
  NeededKinds(context.project, plan, backlog.outlives_bronze ? StateKinds::In(last) : StateKinds())
      .RecordIn(backlog.goal);

  const auto why_rebuild = [&](const std::string& definition) -> std::optional<std::string> {
    if (definition != plan.Fingerprint(kFirstRules)) return step::kDefinitionChanged;
    if (MayHaveWrongRows(plan, *table)) return "an earlier release made it";
    return std::nullopt;
  };
  backlog.work = PODIUM_TRY(step::WorkFromScratch(context, table.get(), backlog.goal,
                                                  step::SilverCompanions(name), why_rebuild));
  if (backlog.work.FromScratch()) return backlog;
  if (replay_reason.empty()) return AsUpdate(context, plan, std::move(backlog));
  backlog.work = {step::Action::kRebuild, replay_reason};
  return backlog;
}

Result<void> RefuseToLoseRows(const step::Context& context, const lake::TableName& name,
                              const Backlog& backlog) {
  if (!backlog.done || context.accepted.contains(name)) return {};
  PODIUM_TRY(bronze::CheckNoRowsWereRemoved(*backlog.bronze));
  if (backlog.work.FromScratch() && (!backlog.outlives_bronze || context.full_refresh)) {
    return CheckNoSourceIsLeftBehind(context, name, backlog);
  }
  // Bronze waits only for production's tables, and only while they are in the project.
  if (backlog.done->batch >= step::LastBatchExpired(*backlog.bronze)) return {};
  const std::string& environment = context.lake.address().environment;
  return Fail(Code::kUnsupported,
              Format("it cannot catch up: `retain` has dropped rows from {} that it had not read",
                     backlog.bronze->name().ToString()),
              Format("carry on without those rows with `podium run{} --accept {}`",
                     environment.empty() ? "" : " --env " + environment, name.ToString()));
}

}  // namespace podium::silver
