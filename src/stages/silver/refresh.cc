#include "stages/silver/refresh.h"

#include "base/text.h"
#include "project/silver_outline.h"
#include "stages/silver/carry_over/carry_over.h"
#include "stages/silver/carry_over/losses.h"
#include "stages/silver/derive.h"
#include "stages/silver/history.h"
#include "stages/silver/identity.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/silver/judge/quarantine.h"
#include "stages/silver/judge/refusal.h"
#include "stages/silver/keys/deduplicate.h"
#include "stages/silver/keys/standing_keys.h"
#include "stages/silver/keys/versions.h"
#include "stages/silver/published.h"
#include "stages/step/inputs.h"
#include "stages/step/publish.h"
#include "stages/step/user_sql.h"
#include "tables/lake/row_properties.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

ColumnsOf ColumnsInLake(const step::Context& context) {
  return [&context](const lake::TableName& name) -> Result<std::vector<sql::Column>> {
    return PODIUM_TRY(context.lake.Get(name))->columns();
  };
}

lake::Layout LayoutOf(const Plan& plan) {
  lake::Layout layout = step::LayoutFor(plan.spec.table, plan.columns, plan.spec.time);
  for (const project::ColumnSpec& column : plan.spec.columns) {
    layout.column_descriptions[column.name] = column.description;
    layout.renamed_from[column.name] = column.renamed_from;
  }
  if (plan.spec.key.size() == 1) layout.bucket_column = plan.spec.key[0];
  return layout;
}

Result<void> OpenTargets(Workspace& work, lake::WriteMode mode) {
  const project::SilverSpec& spec = work.plan.spec;
  lake::Lake& lake = work.context.lake;
  work.table = {PODIUM_TRY(lake.Begin(spec.table.name, LayoutOf(work.plan), mode)),
                work.plan.columns};

  const std::vector<lake::TableName> names = step::SilverCompanions(spec.table.name);
  const auto open = [&](Target& target, const lake::TableName& name, bool is_needed,
                        const std::vector<sql::Column>& columns,
                        std::string_view role) -> Result<void> {
    target.columns = columns;
    // One that an earlier definition needed is emptied.
    if (!is_needed && PODIUM_TRY(lake.Find(name)) == nullptr) return {};
    const lake::Layout layout{.columns = columns,
                              .compression = spec.table.compression,
                              .description = Format("{} {}", role, spec.table.name.ToString())};
    target.writer = PODIUM_TRY(lake.Begin(name, layout, mode));
    return {};
  };
  const bool needs_state =
      work.kinds != StateKinds() || spec.deleted_when || (spec.identity && spec.where);
  PODIUM_TRY(open(work.quarantine, names[0], true, QuarantineColumns(), "Bronze rows refused by"));
  PODIUM_TRY(
      open(work.state, names[1], needs_state, StateColumns(work.plan), "What late rows need of"));
  return open(work.links, names[2], spec.identity.has_value(), LinkColumns(work.plan),
              "The devices and users seen together in");
}

Result<void> Commit(Workspace& work, lake::Progress progress) {
  std::vector<lake::TableWriter*> companions;
  for (const Target* target : {&work.quarantine, &work.state, &work.links}) {
    if (target->writer == nullptr) continue;
    progress[step::VersionKey(target->writer->name())] = target->writer->version();
    companions.push_back(target->writer.get());
  }
  const bool source_drops_rows = progress.contains(kDefinitionTextKey);
  RecordProgress(*work.table.writer, std::move(progress), source_drops_rows);
  return step::Publish(work.context, work.plan.spec.table, *work.table.writer, companions,
                       work.outcome);
}

/// For a table whose rows are up to date. Its source may have begun to drop rows, and from then on
/// a replay needs more of its progress.
Result<void> Reconfirm(const step::Context& context, const Plan& plan, const Backlog& backlog,
                       step::Outcome& outcome) {
  const project::TableSettings& settings = plan.spec.table;
  const auto table =
      PODIUM_TRY(context.lake.Begin(settings.name, LayoutOf(plan), lake::WriteMode::kAmend));
  lake::Progress progress = *table->base()->progress();
  for (const char* key : {"definition", kDefinitionTextKey, kRecordsKey}) {
    progress.erase(key);
    if (backlog.progress.contains(key)) progress[key] = backlog.progress.at(key);
  }
  RecordProgress(*table, std::move(progress), backlog.progress.contains(kDefinitionTextKey));
  return step::Publish(context, settings, *table, {}, outcome);
}

/// A table that is made from bronze alone lacks the rows that bronze has dropped, and no others.
void NoteFreshStart(lake::TableWriter& table, const lake::Table& source) {
  const int64_t expired = bronze::RowsExpired(source);
  if (expired > 0 || !table.Property(lake::kBuiltWithoutProperty).empty()) {
    table.SetProperty(lake::kBuiltWithoutProperty, std::to_string(expired));
  }
  if (!table.Property(kSettledBatchProperty).empty()) table.SetProperty(kSettledBatchProperty, "0");
}

/// What the tries at one refresh have learned of the fields that no column reads.
struct FieldSearch {
  UnreadFields known;    ///< Before the refresh.
  UnreadFields fields;   ///< What the next plan is made from.
  UnreadFields rounded;  ///< See `FindRoundedFields`.
};

/// One try at a refresh. Under `on_new_field: add`, the rows may turn out to need other columns
/// than the plan has; it then corrects `search`, commits nothing and gives false.
Result<bool> Attempt(const step::Context& context, const Plan& plan, const Backlog& backlog,
                     FieldSearch& search, step::Outcome& outcome) {
  UnreadFields& fields = search.fields;
  Workspace work(context, plan, outcome);
  work.kinds = backlog.kinds;
  const bool from_scratch = backlog.work.FromScratch();
  const std::unique_ptr<CarryOver> carry = PODIUM_TRY(CarryOver::Begin(work, backlog));
  std::string rows = PODIUM_TRY(bronze::ScanAfterBatch(*backlog.bronze, backlog.last_batch));
  if (carry != nullptr) rows = PODIUM_TRY(carry->WithQuarantined(rows));
  rows = Format("(FROM {} WHERE NOT {})", rows, bronze::ExcludedSql(plan.source));
  const Judge judge = PODIUM_TRY(MakeJudge(context.engine(), plan, rows));
  context.meter.Phase(0, 0.5);
  const std::string judged = PODIUM_TRY(sql::InTasks(context.engine(), judge.query));
  work.judged = PODIUM_TRY(work.Keep("judged", "FROM " + judged));
  context.meter.Phase(0.5, 0.5);

  const UnreadFields found = WithoutIgnored(plan, judge.decoder->UnreadFields());
  const bool reads_all = from_scratch && carry == nullptr;
  UnreadFields all = reads_all ? UnreadFields() : StillUnread(plan, fields);
  values::MergeUnreadFields(all, found);
  values::MergeUnreadFields(all, search.rounded);
  const bool differ = SerializeUnreadFields(all) != SerializeUnreadFields(fields);
  fields = all;
  if (differ && plan.spec.on_new_field == project::OnNewField::kAdd) return false;
  if (carry != nullptr) PODIUM_TRY(carry->AddRows());
  if (PODIUM_TRY(FindRoundedFields(work, search.rounded))) {
    values::MergeUnreadFields(fields, search.rounded);
    return false;
  }
  if (carry != nullptr) carry->Report();
  PODIUM_TRY(ReportNewFields(plan, search.known, found, outcome));
  if (judge.junk_ids != nullptr && judge.junk_ids->blocked() > 0) {
    outcome.notes.push_back(Counted(judge.junk_ids->blocked(), "junk id") + " counted as null");
  }

  PODIUM_TRY(OpenTargets(work, from_scratch ? lake::WriteMode::kReplace : lake::WriteMode::kAmend));
  PODIUM_TRY(ReportEmptyColumns(work, found, !found.empty() && (from_scratch || differ)));
  work.table.writer->SetProperty(kUnreadFieldsProperty, SerializeUnreadFields(fields));
  work.table.writer->SetProperty(project::kOutlineProperty, project::OutlineOf(plan.spec));
  if (reads_all) NoteFreshStart(*work.table.writer, *backlog.bronze);
  PODIUM_TRY(CountAndQuarantine(work));
  PODIUM_TRY(NoteRefusal(work, from_scratch));
  Resolution resolution = PODIUM_TRY(plan.spec.history ? ResolveHistory(work) : Deduplicate(work));
  if (work.kinds.keys) resolution.replaced_keys = PODIUM_TRY(RecordStandingKeys(work, resolution));
  if (work.kinds.versions == StateKinds::Versions::kRecent &&
      bronze::RowsExpired(*backlog.bronze) > 0) {
    PODIUM_TRY(PruneVersions(work));
  }
  PODIUM_TRY(WriteRows(work, backlog, resolution));
  PODIUM_TRY(CheckQuarantinedShare(work, *backlog.bronze));
  PODIUM_TRY(Commit(work, backlog.progress));
  return true;
}

Result<void> CatchUp(const step::Context& context, const project::SilverSpec& spec,
                     const std::string& replay_reason, step::Outcome& outcome) {
  const UnreadFields known =
      StoredUnreadFields(PODIUM_TRY(context.lake.Find(spec.table.name)).get());
  FieldSearch search{known, known};
  // An update may meet a new field, and the rebuild that follows settles the rest.
  constexpr int kMostAttempts = 6;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const Plan plan = PODIUM_TRY(
        MakePlan(context.engine(), context.project, spec, ColumnsInLake(context), search.fields));
    const Backlog backlog = PODIUM_TRY(FindBacklog(context, plan, replay_reason));
    if (backlog.work.action == step::Action::kNone) {
      return Reconfirm(context, plan, backlog, outcome);
    }
    PODIUM_TRY(RefuseToLoseRows(context, spec.table.name, backlog));
    if (outcome.work.action == step::Action::kUpdate) {
      outcome.work = {backlog.work.action, "its source has new fields"};
    } else if (attempt == 0) {
      outcome.work = backlog.work;
    }
    if (!PODIUM_TRY(Attempt(context, plan, backlog, search, outcome))) continue;

    if (backlog.work.FromScratch())
      lake::RecordIndex::Forget(context.index_folder, spec.table.name);
    if (const Result<void> indexed = UpdateIndexes(context, spec); !indexed) {
      outcome.notes.push_back("its index is left for the next run: " + indexed.error().message);
    }
    return {};
  }
  return Fail(
      Code::kUnsupported, "its source has too many distinct fields for `on_new_field: add`",
      "declare the object whose keys vary as one `json` column, or list it under `ignore_fields`");
}

}  // namespace

Result<void> UpdateIndexes(const step::Context& context, const project::SilverSpec& spec) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(spec.table.name));
  if (!spec.key.empty()) {
    PODIUM_TRY(lake::RecordIndex(context.index_folder, *table, StoredKey(spec)).Update());
  }
  if (!spec.identity) return {};
  return lake::RecordIndex(context.index_folder, *table, {spec.identity->anonymous}).Update();
}

Result<Plan> PlanFromLake(const step::Context& context, const project::SilverSpec& spec) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(spec.table.name));
  return MakePlan(context.engine(), context.project, spec, ColumnsInLake(context),
                  StoredUnreadFields(table.get()));
}

Result<Plan> Check(const step::Context& context, const project::SilverSpec& spec,
                   const ColumnsOf& columns_of) {
  const lake::TablePtr table = context.lake.Find(spec.table.name).value_or(nullptr);
  Plan plan = PODIUM_TRY(MakePlan(context.engine(), context.project, spec, columns_of,
                                  StoredUnreadFields(table.get())));
  std::vector<sql::Column> columns = bronze::Columns();
  columns.push_back({lake::kPosition, {sql::Kind::kBigInt}});
  const Judge judge = PODIUM_TRY(MakeJudge(context.engine(), plan, sql::EmptyRelation(columns)));
  if (const auto bound = context.engine().Describe(judge.query); !bound) {
    return step::ProjectError(spec.table.place, bound.error().message, bound.error().hint);
  }
  return plan;
}

Result<step::Work> PlanRefresh(const step::Context& context, const project::SilverSpec& spec) {
  const Plan plan = PODIUM_TRY(PlanFromLake(context, spec));
  return PODIUM_TRY(FindBacklog(context, plan)).work;
}

Result<void> Refresh(const step::Context& context, const project::SilverSpec& spec,
                     step::Outcome& outcome) {
  return CatchUp(context, spec, "", outcome);
}

Result<void> Replay(const step::Context& context, const project::SilverSpec& spec,
                    const std::string& reason, step::Outcome& outcome) {
  return CatchUp(context, spec, reason, outcome);
}

}  // namespace podium::silver
