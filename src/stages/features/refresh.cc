#include "stages/features/refresh.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/advance.h"
#include "stages/features/backlog.h"
#include "stages/features/compute.h"
#include "stages/features/online_table.h"
#include "stages/step/inputs.h"
#include "stages/step/publish.h"
#include "tables/lake/types/types.h"
#include "tables/state/record_index.h"

namespace podium::features {
namespace {

using project::kSnapshotDate;
using sql::QuoteName;

/// An update writes a data file and a delete file to each.
constexpr int kRealtimeBuckets = 4;

lake::Layout LayoutOf(const Plan& plan, const project::TableSettings& settings,
                      std::vector<sql::Column> columns) {
  lake::Layout layout = step::LayoutFor(settings, std::move(columns), "");
  for (const project::FeatureValue& value : plan.spec.values) {
    layout.column_descriptions[value.name] = value.description;
    layout.renamed_from[value.name] = value.renamed_from;
  }
  return layout;
}

lake::Layout RealtimeLayout(const Plan& plan) {
  lake::Layout layout = LayoutOf(plan, plan.spec.table, plan.RealtimeColumns());
  layout.bucket_column = plan.entity.name;
  layout.first_buckets = kRealtimeBuckets;
  return layout;
}

/// By month: dealing a first load out to a file per day takes nearly three times as long.
lake::Layout HistoricalLayout(const Plan& plan) {
  lake::Layout layout = LayoutOf(plan, plan.spec.table, plan.HistoricalColumns());
  layout.partition.reset();
  layout.time_column = kSnapshotDate;
  return layout;
}

std::string DateLiteral(int64_t day) { return Format("DATE '{}'", FormatDate(day)); }

class Refresher {
 public:
  Refresher(Workspace& work, const Backlog& backlog, step::Outcome& outcome)
      : work_(work),
        plan_(work.plan),
        backlog_(backlog),
        changed_(backlog.changed.entities),
        outcome_(outcome) {
    const Micros since = backlog.all_snapshots ? kAlways : backlog.earliest_change;
    for (int64_t day = backlog.wanted.first; day < backlog.wanted.end; ++day) {
      if (!backlog.stored.Contains(day)) {
        new_snapshots_.push_back(day * kDay);
      } else if (day * kDay > since) {
        stale_snapshots_.push_back(day * kDay);
      }
    }
  }

  Result<void> Run() {
    const step::Context& context = work_.context;
    const auto mode =
        backlog_.work.FromScratch() ? lake::WriteMode::kReplace : lake::WriteMode::kAmend;
    realtime_ = PODIUM_TRY(context.lake.Begin(plan_.spec.table.name, RealtimeLayout(plan_), mode));
    online_ = PODIUM_TRY(context.lake.Begin(plan_.OnlineTable(), OnlineLayout(plan_), mode));
    RecordShape(plan_, *online_);
    if (plan_.spec.snapshot_days > 0) {
      historical_ =
          PODIUM_TRY(context.lake.Begin(plan_.spec.Historical(), HistoricalLayout(plan_), mode));
    }
    const bool has_work = backlog_.all_realtime || changed_.rows > 0;
    if (backlog_.work.action != step::Action::kNone && has_work) PODIUM_TRY(StageRows());
    return Commit();
  }

 private:
  Result<void> StageRows() {
    work_.context.meter.Phase(0, 0);
    std::optional<Advanced> advanced;
    if (online_->base() != nullptr) stored_records_ = PODIUM_TRY(StoredRecords());
    // The summaries are advanced in this process, so a cluster sweeps instead.
    if (online_->base() != nullptr && work_.context.engine().cluster() == nullptr) {
      std::vector<Micros> times = new_snapshots_;
      if (!std::ranges::contains(times, work_.context.now)) times.push_back(work_.context.now);
      advanced = PODIUM_TRY(Advance(work_, backlog_, stored_records_, times,
                                    stale_snapshots_.empty() ? kAlways : stale_snapshots_.back()));
    }
    if (advanced) {
      PODIUM_TRY(TakeAdvanced(*advanced));
      if (advanced->others.rows > 0) PODIUM_TRY(Sweep(advanced->others, false));
    } else {
      PODIUM_TRY(Sweep(changed_, backlog_.all_realtime));
    }
    work_.context.meter.Phase(0.95, 0.95);
    if (!current_rows_.empty()) PODIUM_TRY(UpsertRealtime());
    if (!current_rows_.empty()) PODIUM_TRY(UpsertOnline());
    if (!repaired_rows_.empty()) PODIUM_TRY(RepairSnapshots());
    return DropSnapshots();
  }

  /// With positions.
  Result<std::string> StoredRecords() {
    std::string all = PODIUM_TRY(online_->base()->Scan(lake::Positions::kInclude));
    if (backlog_.all_realtime) return all;
    return PODIUM_TRY(work_.Keep("records",
                                 Format("FROM {} WHERE {}", all,
                                        IsAmong("entity", "SELECT _entity FROM " + changed_.name))))
        .name;
  }

  Result<void> TakeAdvanced(const Advanced& advanced) {
    outcome_.rows.read += advanced.events;
    const auto values_where = [&](const std::string& test) {
      return PODIUM_SQL("(FROM {values} WHERE _at {test})", advanced.values, test);
    };
    PODIUM_TRY(GatherCurrent(values_where(Format("= {}", work_.context.now))));
    if (new_snapshots_.empty()) return {};
    return Append(*historical_, SnapshotRows(values_where(Format("<= {}", new_snapshots_.back()))));
  }

  /// From the whole history of `entities`, which have `_since`, or of everyone.
  Result<void> Sweep(const Workspace::Kept& entities, bool everyone) {
    Scope scope{.entities = everyone ? "" : entities.name, .may_use_indexes = true};
    std::ranges::merge(new_snapshots_, stale_snapshots_, std::back_inserter(scope.times));
    scope.times.push_back(work_.context.now);
    const std::string requests =
        entities.rows == 0 ? "" : "SELECT _entity, _since, 0 FROM " + entities.name;
    const auto who = everyone ? Schedule::Kind::kEveryone : Schedule::Kind::kRequested;
    work_.context.meter.Phase(0, 0.3);
    outcome_.rows.read += PODIUM_TRY(
        Compute(work_, scope, requests, [&](const Pass& pass) { return ReadPass(pass, who); }));
    return {};
  }

  /// The rows of `values` that exist, with the entity, the values and `stamp`.
  [[nodiscard]] std::string Rows(const std::string& values, const std::string& stamp) const {
    return Format("SELECT {}, {}, {} FROM {} WHERE _exists", QuoteName(plan_.entity.name),
                  sql::QuoteNames(sql::NamesOf(plan_.values)), stamp, values);
  }

  [[nodiscard]] std::string SnapshotRows(const std::string& values) const {
    return Rows(values, PODIUM_SQL("make_timestamp(_at)::DATE AS {kSnapshotDate}", kSnapshotDate));
  }

  Result<void> GatherCurrent(const std::string& values) {
    sql::Engine& engine = work_.context.engine();
    const std::string rows = PODIUM_TRY(sql::InTasks(
        engine, Format("SELECT _entity, _exists, {} AS _record, {}, {} FROM {}",
                       PODIUM_TRY(RecordSql(engine, plan_)), QuoteName(plan_.entity.name),
                       sql::QuoteNames(sql::NamesOf(plan_.values)), values)));
    return work_.Gather(current_rows_, "FROM " + rows);
  }

  Result<void> ReadPass(const Pass& pass, Schedule::Kind who) {
    using Kind = Schedule::Kind;
    work_.context.meter.Phase(0.3, 0.3);
    PODIUM_TRY(pass.Read({.kind = who, .times = {work_.context.now}, .summarizes = true},
                         [&](const std::string& values) { return GatherCurrent(values); }));
    work_.context.meter.Phase(0.5, 0.5);
    if (!new_snapshots_.empty()) {
      PODIUM_TRY(pass.Read({who, new_snapshots_}, [&](const std::string& values) {
        return Append(*historical_, SnapshotRows(values));
      }));
    }
    if (stale_snapshots_.empty()) return {};
    return pass.Read({backlog_.all_snapshots ? Kind::kEveryone : Kind::kSince, stale_snapshots_},
                     [&](const std::string& values) {
                       return work_.Gather(repaired_rows_, SnapshotRows(values));
                     });
  }

  Result<void> Append(lake::TableWriter& table, const std::string& rows) {
    outcome_.rows.written += PODIUM_TRY(table.Append(rows));
    return {};
  }

  Result<void> Delete(lake::TableWriter& table, const std::string& positions) {
    outcome_.rows.deleted += PODIUM_TRY(table.Delete(positions));
    return {};
  }

  /// Replaces `earlier`, which are rows of the table with positions, by `later`. Equal rows stay.
  Result<step::RowCounts> Upsert(lake::TableWriter& table, const std::vector<std::string>& key,
                                 const std::vector<std::string>& values, const std::string& earlier,
                                 const std::string& later) {
    const std::string entity = QuoteName(key.front());
    const Workspace::Kept differences = PODIUM_TRY(work_.Keep(
        "differences",
        Format(
            "SELECT earlier._position, later.* FROM {0} AS earlier FULL JOIN {1} AS later ON {2} "
            "WHERE earlier._position IS NULL OR later.{3} IS NULL OR NOT ({4})",
            earlier, later, lake::SameValues(key, "earlier", "later"), entity,
            lake::SameValues(values, "earlier", "later"))));
    step::RowCounts rows;
    if (differences.rows == 0) return rows;
    rows.deleted = PODIUM_TRY(table.Delete(
        PODIUM_SQL("SELECT _position FROM {name} WHERE _position IS NOT NULL", differences.name)));
    rows.written = PODIUM_TRY(table.Append(
        PODIUM_SQL("FROM {name} WHERE {entity} IS NOT NULL", differences.name, entity)));
    return rows;
  }

  Result<void> UpsertValues(lake::TableWriter& table, const std::vector<std::string>& key,
                            const std::string& earlier, const std::string& later) {
    const step::RowCounts rows =
        PODIUM_TRY(Upsert(table, key, sql::NamesOf(plan_.values), earlier, later));
    outcome_.rows.written += rows.written;
    outcome_.rows.deleted += rows.deleted;
    return {};
  }

  [[nodiscard]] std::string OfEntities(const std::string& rows, const std::string& entities) const {
    return Format(
        "(FROM {} WHERE {})", rows,
        IsAmong(QuoteName(plan_.entity.name) + "::VARCHAR", "SELECT _entity FROM " + entities));
  }

  Result<void> UpsertOnline() {
    const std::string later = PODIUM_SQL(
        "(SELECT _entity AS entity, _record AS record FROM {current_rows} WHERE _record IS NOT "
        "NULL)",
        current_rows_);
    if (online_->base() == nullptr) {
      PODIUM_TRY(online_->Append("FROM " + later));
      return {};
    }
    PODIUM_TRY(Upsert(*online_, {"entity"}, {"record"}, stored_records_, later));
    return {};
  }

  Result<void> UpsertRealtime() {
    const std::string later = Rows(
        current_rows_, PODIUM_SQL("{now} AS {kComputedAt}", sql::InstantLiteral(work_.context.now),
                                  project::kComputedAt));
    if (realtime_->base() == nullptr) return Append(*realtime_, later);
    std::string earlier = PODIUM_TRY(realtime_->base()->Scan(lake::Positions::kInclude));
    if (!backlog_.all_realtime) earlier = OfEntities(earlier, changed_.name);
    return UpsertValues(*realtime_, {plan_.entity.name}, earlier, "(" + later + ")");
  }

  /// The stored snapshots of `days`, with positions.
  [[nodiscard]] Result<std::string> StoredSnapshots(Days days) const {
    return Format("(FROM {0} WHERE {1} >= {2} AND {1} < {3})",
                  PODIUM_TRY(historical_->base()->Scan(lake::Positions::kInclude)), kSnapshotDate,
                  DateLiteral(days.first), DateLiteral(days.end));
  }

  Result<void> RepairSnapshots() {
    const std::string earlier = PODIUM_TRY(
        StoredSnapshots({stale_snapshots_.front() / kDay, (stale_snapshots_.back() / kDay) + 1}));
    if (backlog_.all_snapshots) {
      return UpsertValues(*historical_, {plan_.entity.name, kSnapshotDate}, earlier,
                          repaired_rows_);
    }
    // To compare these few rows, the values of whole months would have to be read.
    const std::string late =
        PODIUM_SQL("(FROM {name} WHERE _since < {back})", changed_.name, stale_snapshots_.back());
    PODIUM_TRY(Delete(
        *historical_,
        Format(
            "SELECT _position FROM {} JOIN {} ON {}::VARCHAR = _entity WHERE epoch_us({}) > _since",
            OfEntities(earlier, late), late, QuoteName(plan_.entity.name), kSnapshotDate)));
    return Append(*historical_, "FROM " + repaired_rows_);
  }

  Result<void> DropSnapshots() {
    const Days& stored = backlog_.stored;
    const Days& wanted = backlog_.wanted;
    for (const Days days : {Days{stored.first, std::min(stored.end, wanted.first)},
                            Days{std::max(stored.first, wanted.end), stored.end}}) {
      if (days.first >= days.end) continue;
      PODIUM_TRY(
          Delete(*historical_, "SELECT _position FROM " + PODIUM_TRY(StoredSnapshots(days))));
    }
    return {};
  }

  /// With no work done, this still runs new checks and commits changed settings.
  Result<void> Commit() {
    if (backlog_.work.action != step::Action::kNone) {
      lake::Progress progress = backlog_.progress;
      for (lake::TableWriter* companion : {online_.get(), historical_.get()}) {
        if (companion == nullptr) continue;
        progress[step::VersionKey(companion->name())] = companion->version();
        companion->Note("reason", backlog_.work.reason);
      }
      realtime_->SetProgress(std::move(progress));
    }
    return step::Publish(work_.context, plan_.spec.table, *realtime_,
                         {historical_.get(), online_.get()}, outcome_);
  }

  Workspace& work_;
  const Plan& plan_;
  const Backlog& backlog_;
  const Workspace::Kept& changed_;
  step::Outcome& outcome_;
  std::vector<Micros> new_snapshots_;
  std::vector<Micros> stale_snapshots_;  ///< Stored ones that may be wrong for some entity.
  std::unique_ptr<lake::TableWriter> realtime_;
  std::unique_ptr<lake::TableWriter> historical_;
  std::unique_ptr<lake::TableWriter> online_;
  std::string stored_records_;
  std::string current_rows_;  ///< The values and records as of the run's clock.
  std::string repaired_rows_;
};

}  // namespace

Result<step::Work> PlanRefresh(const step::Context& context, const project::FeatureSpec& spec) {
  const Plan plan = PODIUM_TRY(PlanFromLake(context, spec));
  Workspace work(context, plan);
  return PODIUM_TRY(FindBacklog(work)).work;
}

Result<void> Refresh(const step::Context& context, const project::FeatureSpec& spec,
                     step::Outcome& outcome) {
  const Plan plan = PODIUM_TRY(PlanFromLake(context, spec));
  Workspace work(context, plan);
  const Backlog backlog = PODIUM_TRY(FindBacklog(work));
  outcome.work = backlog.work;
  PODIUM_TRY(Refresher(work, backlog, outcome).Run());
  if (!backlog.work.FromScratch()) return {};
  if (const Origin* hidden = plan.FindHiddenOrigin()) {
    outcome.notes.push_back(
        Format("`{}` is null in its snapshots, since {} cannot tell what it held then; if it never "
               "changes, set `snapshots: {{allow_unversioned: true}}`",
               hidden->copies[0].as, hidden->table.ToString()));
  }
  if (const Result<void> indexed = UpdateIndexes(work); !indexed) {
    outcome.notes.push_back("its index is left for the next run: " + indexed.error().message);
  }
  return {};
}

}  // namespace podium::features
