#include "stages/silver/backlog.h"

#include "base/text.h"
#include "stages/silver/carry_over/earlier_plan.h"
#include "stages/silver/carry_over/first_rules.h"
#include "stages/silver/definition.h"
#include "stages/silver/keys/withdrawn.h"
#include "stages/silver/published.h"
#include "stages/step/inputs.h"
#include "stages/step/publish.h"
#include "tables/lake/row_properties.h"

namespace podium::silver {
namespace {

using step::VersionKey;

constexpr const char* kLimitKey = "max-quarantined";

/// No action if the table can be carried on from where it is.
Result<step::Work> NeedToRebuild(const step::Context& context, const Plan& plan,
                                 const lake::Table& table, const lake::Progress& goal) {
  const auto rebuild = [](std::string reason, bool is_repair = false) {
    return step::Work{step::Action::kRebuild, std::move(reason), is_repair};
  };
  if (context.full_refresh) return rebuild("a full refresh was asked for");
  if (!table.progress()) return rebuild("another engine changed it", true);
  const lake::Progress& done = *table.progress();
  const auto differs = [&](const char* key) { return lake::ValueOf(done, key) != goal.at(key); };
  if (differs("definition")) {
    if (lake::ValueOf(done, "definition") != FingerprintUnder(plan, 1)) {
      return rebuild("its definition changed");
    }
    if (MayHaveWrongRows(plan, table)) return rebuild("an earlier release made it");
  }
  if (differs("generation") || BatchOf(done) > BatchOf(goal))
    return rebuild("bronze rows were replaced");
  if (StateKinds::In(done) != StateKinds::In(goal)) {
    return rebuild("what it must keep of earlier rows changed");
  }
  for (const lake::TableName& name : step::SilverCompanions(table.name())) {
    const lake::TablePtr companion = PODIUM_TRY(context.lake.Find(name));
    if (lake::ValueOf(done, VersionKey(name)) != (companion ? companion->version() : "")) {
      return rebuild(Format("another engine changed {}", name.ToString()), true);
    }
  }
  return step::Work();
}

}  // namespace

int64_t BatchOf(const lake::Progress& progress) {
  return iceberg::FindNumber(progress, "batch").value_or(0);
}

int64_t LastBatchExpired(const lake::Table& source) {
  return iceberg::FindNumber(source.metadata().properties, kLastBatchExpiredProperty).value_or(0);
}

bool MissesExpiredRows(const lake::Table& table, const lake::Table& source) {
  return table.progress() && BatchOf(*table.progress()) < LastBatchExpired(source);
}

bool OutlivesBronze(const lake::Table& table, const lake::Table& source) {
  return bronze::RowsExpired(source) >
         iceberg::FindNumber(table.metadata().properties, lake::kBuiltWithoutProperty).value_or(0);
}

Result<Backlog> FindBacklog(const step::Context& context, const Plan& plan,
                            const std::string& replay_reason) {
  Backlog backlog{.bronze = PODIUM_TRY(context.lake.Get(plan.spec.from))};
  backlog.changes.resize(plan.enrichments.size());
  backlog.progress = PODIUM_TRY(bronze::ReadHead(*backlog.bronze)).ToProgress();
  backlog.progress["definition"] = plan.Fingerprint();
  backlog.progress[kSourceKey] = plan.spec.from.name;
  if (const auto limit = plan.spec.max_quarantined)
    backlog.progress[kLimitKey] = Format("{}", *limit);
  if (plan.source.table.retain || bronze::RowsExpired(*backlog.bronze) > 0) {
    backlog.progress[kDefinitionTextKey] = DefinitionText(plan);
    backlog.progress[kRecordsKey] = std::to_string(PODIUM_TRY(CountRecords(*backlog.bronze)));
  }
  std::vector<lake::TablePtr> sources;
  for (const Enrichment& enrichment : plan.enrichments) {
    sources.push_back(PODIUM_TRY(context.lake.Get(enrichment.spec.from)));
    backlog.progress[VersionKey(enrichment.spec.from)] = sources.back()->version();
  }
  const auto from_scratch = [&](step::Work work) {
    backlog.work = std::move(work);
    backlog.changes.assign(sources.size(), std::nullopt);
    return backlog;
  };

  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(plan.spec.table.name));
  const lake::Progress last =
      table != nullptr ? LastProgress(*table).value_or(lake::Progress()) : lake::Progress();
  const bool has_same_source =
      !last.contains(kSourceKey) || last.at(kSourceKey) == plan.spec.from.name;
  backlog.outlives_bronze =
      table != nullptr && has_same_source && OutlivesBronze(*table, *backlog.bronze);
  backlog.kinds = NeededKinds(context.project, plan,
                              backlog.outlives_bronze ? StateKinds::In(last) : StateKinds());
  backlog.kinds.RecordIn(backlog.progress);
  if (table == nullptr) return from_scratch({step::Action::kCreate, "it is new"});
  const step::Work rebuild = PODIUM_TRY(NeedToRebuild(context, plan, *table, backlog.progress));
  if (rebuild.FromScratch()) return from_scratch(rebuild);
  if (!replay_reason.empty()) return from_scratch({step::Action::kRebuild, replay_reason});

  const lake::Progress& done = *table->progress();
  std::vector<std::string> reasons;
  if (BatchOf(backlog.progress) > BatchOf(done)) reasons.push_back(plan.spec.from.ToString());
  if (lake::ValueOf(done, kLimitKey) != lake::ValueOf(backlog.progress, kLimitKey)) {
    reasons.emplace_back("`max_quarantined`");
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::string name = sources[i]->name().ToString();
    const std::string seen = lake::ValueOf(done, VersionKey(sources[i]->name()));
    if (seen == sources[i]->version()) continue;
    backlog.changes[i] = PODIUM_TRY(lake::ChangesSince(*sources[i], seen));
    if (!backlog.changes[i]) {
      if (!backlog.outlives_bronze) {
        return from_scratch({step::Action::kRebuild, name + " was rebuilt"});
      }
      backlog.enriches_all_again = true;
    }
    reasons.push_back(name);
  }
  backlog.last_batch = BatchOf(done);
  if (!reasons.empty()) backlog.work = {step::Action::kUpdate, Join(reasons, " and ") + " changed"};
  return backlog;
}

}  // namespace podium::silver
