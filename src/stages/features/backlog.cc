#include "stages/features/backlog.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "stages/features/links.h"
#include "stages/silver/keys/versions.h"
#include "stages/step/inputs.h"

namespace podium::features {
namespace {

using step::Action;
using step::VersionKey;

constexpr const char* kSnapshotDaysKey = "snapshot-days";

Days SnapshotDays(Micros now, int64_t count) {
  if (count == 0) return {};
  const int64_t tomorrow = FloorDiv(now, kDay) + 1;
  return {tomorrow - count, tomorrow};
}

std::vector<lake::TableName> InputsOf(const Plan& plan) {
  std::vector<lake::TableName> inputs = {plan.spec.from};
  const auto add = [&](const lake::TableName& input) {
    if (!std::ranges::contains(inputs, input)) inputs.push_back(input);
  };
  if (plan.source.ReplacesRows()) add(LogOf(plan.source));
  if (const auto links = EventlessLinks(plan)) add(*links);
  if (const auto links = OutlivingLinks(plan)) add(*links);
  for (const Origin* origin : plan.AllOrigins()) std::ranges::for_each(origin->Tables(), add);
  return inputs;
}

Result<lake::Progress> Goal(const Workspace& work) {
  if (work.plan.source.ReplacesRows())
    PODIUM_TRY(silver::RequireVersions(work.context, work.plan.source));
  for (const Origin* origin : work.plan.AllOrigins()) {
    if (origin->shows == Origin::Shows::kVersions)
      PODIUM_TRY(silver::RequireVersions(work.context, *origin->spec));
  }
  lake::Progress goal = {{"definition", work.plan.Fingerprint()},
                         {step::kClockKey, FormatInstant(work.context.now)},
                         {kSnapshotDaysKey, std::to_string(work.plan.spec.snapshot_days)}};
  for (const lake::TableName& input : InputsOf(work.plan)) {
    goal[VersionKey(input)] = PODIUM_TRY(step::VersionOf(work.context, input));
  }
  return goal;
}

/// Nothing if the tables can be carried on from where they are.
Result<std::optional<step::Work>> WorkFromScratch(const Workspace& work, const lake::Table* table,
                                                  const lake::Progress& goal) {
  const auto repair = [](std::string reason) {
    return step::Work{.action = Action::kRebuild, .reason = std::move(reason), .is_repair = true};
  };
  if (table == nullptr) return step::Work{Action::kCreate, "it is new"};
  if (work.context.full_refresh)
    return step::Work{Action::kRebuild, "a full refresh was asked for"};
  if (!table->progress() || !ParseIsoInstant(lake::ValueOf(*table->progress(), step::kClockKey))) {
    return table->progress() ? step::Work{Action::kRebuild, "its definition changed"}
                             : repair("another engine changed it");
  }
  const lake::Progress& done = *table->progress();
  if (lake::ValueOf(done, "definition") != goal.at("definition")) {
    return step::Work{Action::kRebuild, "its definition changed"};
  }
  std::vector<lake::TableName> companions = {work.plan.OnlineTable()};
  if (work.plan.spec.snapshot_days > 0) companions.push_back(work.plan.spec.Historical());
  for (const lake::TableName& name : companions) {
    if (!done.contains(VersionKey(name))) {
      return step::Work{Action::kRebuild, name.ToString() + " is new"};
    }
    const lake::TablePtr companion = PODIUM_TRY(work.context.lake.Find(name));
    if (companion == nullptr || companion->version() != done.at(VersionKey(name))) {
      return repair("another engine changed " + name.ToString());
    }
  }
  return std::nullopt;
}

/// Adds the change feed of each input that has changed, and names those inputs.
Result<std::vector<std::string>> FollowInputs(Workspace& work, Backlog& backlog, Interim& interim) {
  std::vector<std::string> names;
  for (const lake::TableName& input : InputsOf(work.plan)) {
    const std::string seen = lake::ValueOf(interim.done, VersionKey(input));
    if (seen == backlog.progress[VersionKey(input)]) continue;
    const std::string name =
        input.role() == TableRole::kGold ? input.ToString() : "silver." + input.name;
    if (!std::ranges::contains(names, name)) names.push_back(name);

    std::optional<lake::Changes> changes;
    if (work.context.project.FindView(input) == nullptr) {
      changes = PODIUM_TRY(lake::ChangesSince(*PODIUM_TRY(work.context.lake.Get(input)), seen));
    }
    if (changes) {
      interim.feeds.emplace(input, *std::move(changes));
    } else {
      backlog.all_snapshots = true;
    }
  }
  return names;
}

}  // namespace

Result<Backlog> FindBacklog(Workspace& work) {
  const Micros now = work.context.now;
  Backlog backlog{.progress = PODIUM_TRY(Goal(work)),
                  .wanted = SnapshotDays(now, work.plan.spec.snapshot_days)};
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Find(work.plan.spec.table.name));
  if (auto rebuild = PODIUM_TRY(WorkFromScratch(work, table.get(), backlog.progress))) {
    backlog.work = *std::move(rebuild);
    backlog.all_realtime = true;
    return backlog;
  }

  const lake::Progress& done = *table->progress();
  const Micros then = *ParseIsoInstant(lake::ValueOf(done, step::kClockKey));
  backlog.stored = SnapshotDays(then, iceberg::FindNumber(done, kSnapshotDaysKey).value_or(0));
  Interim interim{.done = done, .earlier = std::min(then, now), .later = std::max(then, now)};
  const std::vector<std::string> changed = PODIUM_TRY(FollowInputs(work, backlog, interim));
  if (changed.empty() && then == now && backlog.stored == backlog.wanted) return backlog;

  const bool counts_seconds = std::ranges::contains(work.plan.program.measures,
                                                    Aggregate::kSecondsSince, &Measure::aggregate);
  backlog.all_realtime |= backlog.stored != backlog.wanted || (counts_seconds && then != now);
  // A snapshot has such copies only while the clock stands at its very midnight.
  backlog.all_snapshots |= work.plan.FindHiddenOrigin() != nullptr && then != now &&
                           (then % kDay == 0 || (now % kDay == 0 && now < then));
  if (!backlog.all_snapshots) backlog.changed = PODIUM_TRY(FindChanges(work, interim));
  backlog.all_snapshots |= backlog.changed.may_be_anyone;
  backlog.all_realtime |= backlog.all_snapshots;
  if (!backlog.all_snapshots) {
    backlog.then = then;
    const Workspace::Kept& entities = backlog.changed.entities;
    if (entities.rows == 0 && changed.empty() && !backlog.all_realtime) return backlog;
    if (entities.rows > 0) {
      backlog.earliest_change =
          PODIUM_TRY(work.context.engine().Integer("SELECT min(_since) FROM " + entities.name));
    }
  }
  backlog.work = {Action::kUpdate, Join(changed, " and ") + " changed"};
  if (changed.empty())
    backlog.work.reason = then == now ? "its settings changed" : "the clock moved";
  return backlog;
}

}  // namespace podium::features
