#include "stages/features/indexes.h"

#include "stages/features/events.h"
#include "stages/features/links.h"
#include "tables/lake/read/pruning.h"
#include "tables/lake/read/row_cache.h"

namespace podium::features {
namespace {

iceberg::Filter IsRecent(const Workspace& work, const lake::Table& historical) {
  return lake::Between(historical.schema(), project::kSnapshotDate, FirstRecentDay(work) * kDay,
                       std::nullopt);
}

}  // namespace

std::vector<std::string> SnapshotKey(const Plan& plan) {
  return {plan.entity.name, project::kSnapshotDate};
}

int64_t FirstRecentDay(const Workspace& work) {
  return FloorDiv(work.context.now, kDay) + 1 - kRecentSnapshots;
}

lake::RecordIndex RecentSnapshotIndex(const Workspace& work, const lake::Table& historical) {
  return work.Index(historical, SnapshotKey(work.plan)).InFiles(IsRecent(work, historical));
}

Result<void> BuildIndexes(const Workspace& work) {
  // A trial rebuild is never updated.
  if (!work.UsesIndexes() || work.context.original != nullptr) return {};
  const auto build = [&](const lake::TableName& name,
                         const std::vector<std::string>& key) -> Result<void> {
    const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(name));
    return work.Index(*table, key).Update();
  };
  const Plan& plan = work.plan;
  PODIUM_TRY(build(plan.spec.table.name, {plan.entity.name}));
  PODIUM_TRY(build(OnlineTableOf(plan.spec), {"entity"}));
  for (const lake::TableName& name : {plan.spec.table.name, OnlineTableOf(plan.spec)}) {
    PODIUM_TRY(lake::FillRowCache(*PODIUM_TRY(work.context.lake.Get(name))));
  }
  if (plan.spec.snapshot_days > 0) {
    const lake::TablePtr historical = PODIUM_TRY(work.context.lake.Get(plan.spec.Historical()));
    PODIUM_TRY(RecentSnapshotIndex(work, *historical).Update());
    const lake::Slices recent =
        PODIUM_TRY(lake::SlicesMatching(*historical, IsRecent(work, *historical)));
    PODIUM_TRY(lake::FillRowCache(*historical, recent));
  }
  for (const Origin& origin : plan.origins) {
    const bool is_logged = origin.shows == Origin::Shows::kVersions;
    PODIUM_TRY(build(is_logged ? LogOf(*origin.spec) : origin.table, {origin.key[0].name}));
  }
  if (!plan.IsOfPeople()) {
    // Late events and corrections send an entity to the sweep.
    const bool is_often_swept = plan.spec.snapshot_days > 0 || plan.source.ReplacesRows();
    if (!is_often_swept || plan.source.FindColumn(plan.entity.name) == nullptr) return {};
    return build(TableOfRows(plan), {plan.entity.name});
  }
  const LinkColumns links = LinkColumnsOf(plan.source);
  PODIUM_TRY(build(links.table, {links.device}));
  PODIUM_TRY(build(links.table, {links.user}));
  if (const auto log = DroppedLinksTable(plan)) {
    PODIUM_TRY(build(*log, {plan.source.identity->anonymous}));
  }
  if (plan.source.ReplacesRows()) return {};
  return IndexWithoutDevice(work, *PODIUM_TRY(work.context.lake.Get(plan.spec.from))).Update();
}

}  // namespace podium::features
