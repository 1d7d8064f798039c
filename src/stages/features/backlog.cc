#include "stages/features/backlog.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/features/links.h"
#include "stages/silver/keys/versions.h"

namespace podium::features {
namespace {

Days SnapshotDays(Micros now, int64_t count) {
  if (count == 0) return {};
  const int64_t tomorrow = FloorDiv(now, kDay) + 1;
  return {tomorrow - count, tomorrow};
}

/// Whether an entity that has not changed since `then` has its realtime row in each new snapshot.
bool RealtimeGivesNewSnapshots(const Plan& plan, const Backlog& backlog, Micros then) {
  // After more days than this, few entities are as they were.
  constexpr int kMostDays = 7;
  int days = 0;
  for (int64_t day = backlog.wanted.first; day < backlog.wanted.end; ++day) {
    if (backlog.stored.Contains(day)) continue;
    if (day * kDay < then || ++days > kMostDays) return false;
  }
  return days == 0 || plan.FindHiddenOrigin() == nullptr;
}

std::vector<lake::TableName> InputsOf(const Plan& plan) {
  std::vector<lake::TableName> inputs = {plan.spec.from};
  const auto add = [&](const lake::TableName& input) {
    if (!std::ranges::contains(inputs, input)) inputs.push_back(input);
  };
  if (plan.source.ReplacesRows()) add(LogOf(plan.source));
  if (const auto links = DroppedLinksTable(plan)) add(*links);
  if (const auto links = RetainedLinksTable(plan)) add(*links);
  for (const Origin* origin : plan.AllOrigins()) std::ranges::for_each(origin->Tables(), add);
  return inputs;
}

Result<step::Checkpoint> Goal(const Workspace& work) {
  const Plan& plan = work.plan;
  if (plan.source.ReplacesRows()) PODIUM_TRY(silver::RequireVersions(work.context, plan.source));
  for (const Origin* origin : plan.AllOrigins()) {
    if (origin->shows != Origin::Shows::kVersions) continue;
    PODIUM_TRY(silver::RequireVersions(work.context, *origin->spec));
  }
  step::Checkpoint goal{.definition = plan.definition,
                        .clock = FormatInstant(work.context.now),
                        .snapshot_days = plan.spec.snapshot_days};
  for (const lake::TableName& input : InputsOf(plan)) {
    goal.versions[input] = PODIUM_TRY(step::VersionOf(work.context, input));
  }
  return goal;
}

/// Adds the change feed of each input that has changed, and names those inputs.
Result<std::vector<std::string>> FollowInputs(Workspace& work, Backlog& backlog,
                                              InputChanges& since) {
  std::vector<std::string> names;
  for (const lake::TableName& input : InputsOf(work.plan)) {
    const std::string seen = since.done.VersionOf(input);
    if (seen == backlog.goal.VersionOf(input)) continue;
    const std::string name =
        input.role() == TableRole::kGold ? input.ToString() : "silver." + input.name;
    if (!std::ranges::contains(names, name)) names.push_back(name);

    std::optional<lake::Changes> changes;
    if (work.context.project.FindView(input) == nullptr) {
      changes = PODIUM_TRY(lake::ChangesSince(*PODIUM_TRY(work.context.lake.Get(input)), seen));
    }
    if (changes) since.feeds.emplace(input, *changes);
    backlog.all_snapshots |= !changes;
  }
  return names;
}

}  // namespace

Result<Backlog> FindBacklog(Workspace& work) {
  const project::FeatureSpec& spec = work.plan.spec;
  const Micros now = work.context.now;
  Backlog backlog{.goal = PODIUM_TRY(Goal(work)), .wanted = SnapshotDays(now, spec.snapshot_days)};
  backlog.unknown = PODIUM_TRY(UnknownValues::Find(work.context, work.plan, backlog.wanted.first));
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Find(spec.table.name));
  std::vector<lake::TableName> companions = {OnlineTableOf(spec)};
  if (spec.snapshot_days > 0) companions.push_back(spec.Historical());
  backlog.work =
      PODIUM_TRY(step::WorkFromScratch(work.context, table.get(), backlog.goal, companions));
  backlog.all_realtime = backlog.work.FromScratch();
  if (backlog.work.FromScratch()) return backlog;

  const step::Checkpoint done = step::Checkpoint::Of(table.get());
  const Micros then = ParseIsoInstant(done.clock).value();
  backlog.stored = SnapshotDays(then, done.snapshot_days.value());
  InputChanges since{.done = done, .earlier = std::min(then, now), .later = std::max(then, now)};
  const std::vector<std::string> changed = PODIUM_TRY(FollowInputs(work, backlog, since));
  backlog.all_snapshots |=
      lake::ValueOf(*table->progress(), kUnknownValuesKey) != backlog.unknown.Fingerprint();
  if (changed.empty() && then == now && backlog.stored == backlog.wanted && !backlog.all_snapshots)
    return backlog;

  const bool counts_seconds = std::ranges::contains(work.plan.program.measures,
                                                    Aggregate::kSecondsSince, &Measure::aggregate);
  backlog.all_realtime =
      (counts_seconds && then != now) || !RealtimeGivesNewSnapshots(work.plan, backlog, then);
  // A snapshot has hidden copies only while the clock stands at its very midnight.
  backlog.all_snapshots |= work.plan.FindHiddenOrigin() != nullptr && then != now &&
                           (then % kDay == 0 || (now % kDay == 0 && now < then));
  if (!backlog.all_snapshots) backlog.changed = PODIUM_TRY(FindChanges(work, since));
  backlog.all_snapshots |= backlog.changed.may_be_anyone;
  backlog.all_realtime |= backlog.all_snapshots;
  if (!backlog.all_snapshots) backlog.then = then;
  if (changed.empty() && !backlog.all_realtime && backlog.stored == backlog.wanted &&
      work.Count(backlog.changed.entities) == 0) {
    return backlog;
  }
  backlog.work = {step::Action::kUpdate, then == now ? "its settings changed" : "the clock moved"};
  if (!changed.empty()) backlog.work.reason = Join(changed, " and ") + " changed";
  return backlog;
}

}  // namespace podium::features
