#include "stages/silver/carry_over/carry_over.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "io/sql/cluster.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/table.h"
#include "stages/silver/carry_over/earlier_plan.h"
#include "stages/silver/carry_over/first_rules.h"
#include "stages/silver/carry_over/losses.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/deduplicate.h"
#include "stages/silver/keys/versions.h"
#include "stages/silver/logins.h"
#include "tables/lake/row_properties.h"
#include "tables/lake/time_travel.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteNames;

constexpr const char* kArrival = "_batch_id, _sequence, _received_at";

/// Bronze's positions start at 0, and the quarantine's are counted down from there.
constexpr int64_t kFirstCarriedOrigin = -(int64_t{1} << 62);

/// The fields that became columns of `table`. A rollback leaves the list of them as it was.
UnreadFields FieldsAsStored(const Plan& plan, const lake::Table& table, UnreadFields fields) {
  const std::vector<sql::Column> columns = table.columns();
  for (const values::FieldRequest& field : plan.added_fields) {
    const sql::Column* stored = sql::FindColumn(columns, field.name);
    if (stored != nullptr && stored->type == EngineType(field.rule.type)) continue;
    for (const std::string& path : field.paths) {
      fields.erase(path);
      using enum values::Scalar;
      for (const values::Scalar type : {kBoolean, kLong, kDouble, kString}) {
        if (stored != nullptr && stored->type == EngineType({type})) fields[path].type = {type};
      }
    }
  }
  return fields;
}

/// The fields in which a stored row equals what its record gives. Under the first rules, a TRY in
/// users' SQL could give another row's value, which later `sql` columns could read.
std::vector<std::string> ComparableFields(const Plan& plan, bool may_be_of_first_rules) {
  std::vector<std::string> fields = sql::NamesOf(plan.fields);
  bool follows_try = false;
  for (const project::ColumnSpec& column : plan.spec.columns) {
    if (!column.sql || !may_be_of_first_rules) continue;
    follows_try = follows_try || HasTry(column.sql);
    if (follows_try && fields.size() > 1) std::erase(fields, column.name);
  }
  return fields;
}

/// Rows that are equal in `columns` are numbered, so that they pair off in turn.
std::string Numbered(const std::string& columns, const std::string& rows) {
  return PODIUM_SQL("(SELECT *, row_number() OVER (PARTITION BY {columns}) AS _copy FROM {rows})",
                    columns, rows);
}

}  // namespace

CarryOver::CarryOver(Workspace& work, const Backlog& backlog, Published published,
                     Definition definition)
    : work_(work),
      backlog_(backlog),
      published_(std::move(published)),
      definition_(std::move(definition)) {}

Result<std::unique_ptr<CarryOver>> CarryOver::Begin(Workspace& work, const Backlog& backlog) {
  const step::Context& context = work.context;
  const lake::TableName& name = work.plan.spec.table.name;
  if (!backlog.work.FromScratch() || !backlog.outlives_bronze) return nullptr;
  const auto give_up = [&](const Error& obstacle) -> Result<std::unique_ptr<CarryOver>> {
    if (context.accepted.contains(name)) return nullptr;
    return RefuseRebuild(name, backlog, obstacle.message, obstacle.hint);
  };
  if (context.full_refresh) return give_up({.hint = "run without `--full-refresh`"});

  std::optional<Published> published =
      PODIUM_TRY(FindPublished(context.lake, PODIUM_TRY(context.lake.Get(name))));
  if (!published) {
    return give_up({.message = "the snapshots that tell what it had read have expired",
                    .hint = "restore them from a backup"});
  }
  PODIUM_TRY(CheckCanCatchUp(context, name, published->progress, *backlog.bronze));
  std::optional<Definition> definition =
      PODIUM_TRY(EarlierDefinition(context, work.plan, *published->table, published->progress));
  if (!definition) {
    return give_up({.message = "its earlier definition is not recorded",
                    .hint = "undo the change, run, and then make it again"});
  }
  auto carry =
      std::make_unique<CarryOver>(work, backlog, *std::move(published), *std::move(definition));
  PODIUM_TRY(carry->BindEarlierPlan());
  Result<Conversion> conversion = PlanConversion(context.engine(), *carry->earlier_, work.plan,
                                                 StoredUnreadFields(carry->published_.table.get()));
  if (!conversion) return give_up(conversion.error());
  carry->conversion_ = *std::move(conversion);
  PODIUM_TRY(carry->FindRecordsLeft());
  return carry;
}

Result<void> CarryOver::BindEarlierPlan() {
  const auto bind = [&](const UnreadFields& fields) {
    return PlanRows(work_.context.engine(), definition_.spec, definition_.source, fields);
  };
  const UnreadFields fields = StoredUnreadFields(published_.table.get());
  const Plan listed = PODIUM_TRY(bind(fields));
  earlier_.emplace(PODIUM_TRY(bind(FieldsAsStored(listed, *published_.table, fields))));
  return {};
}

Result<void> CarryOver::StopUnlessAccepted(const std::string& doubt) const {
  const lake::TableName& name = work_.plan.spec.table.name;
  if (doubt.empty() || work_.context.accepted.contains(name)) return {};
  return Fail(
      Code::kUnsupported,
      Format("{}, but not all of its rows can be matched with their records: {}",
             backlog_.work.reason, doubt),
      Format("`podium run --accept {}` carries on, and keeps the rows whose records are gone",
             name.ToString()));
}

Result<void> CarryOver::FindRecordsLeft() {
  if (!published_.is_intact) {
    PODIUM_TRY(
        StopUnlessAccepted("the snapshots from before another engine's change have expired"));
  }
  withdrawn_ =
      PODIUM_TRY(FindWithdrawn(work_, *backlog_.bronze, published_.progress, definition_.source));
  PODIUM_TRY(StopUnlessAccepted(withdrawn_.doubt));
  const std::string records = PODIUM_SQL("({Scan} UNION ALL BY NAME FROM {records})",
                                         PODIUM_TRY(backlog_.bronze->Scan()), withdrawn_.records);
  arrivals_ = PODIUM_TRY(work_.Keep("arrivals", "SELECT _batch_id, _sequence FROM " + records));

  const int64_t settled =
      iceberg::FindNumber(published_.table->metadata().properties, kSettledBatchProperty)
          .value_or(0);
  if (settled == 0) return {};
  const int64_t undone = PODIUM_TRY(work_.context.engine().Integer(PODIUM_SQL(
      "SELECT count(*) FROM {records} WHERE _batch_id <= {settled} AND {is_newly_excluded}",
      records, settled, withdrawn_.is_newly_excluded)));
  return StopUnlessAccepted(
      undone > 0 ? "the rows that the excluded ones replaced are no longer kept" : "");
}

std::string CarryOver::WithoutRecord(const std::string& rows) const {
  return PODIUM_SQL(
      "(SELECT * FROM {rows} AS kept ANTI JOIN {arrivals} AS arrived USING (_batch_id, _sequence))",
      rows, arrivals_);
}

/// A cluster's task judges rows of one relation.
Result<std::string> CarryOver::ForTasks(const std::string& records) const {
  return sql::Shard(work_.context.engine(), records, "", PODIUM_TRY(backlog_.bronze->CountRows()));
}

Result<std::string> CarryOver::WithQuarantined(const std::string& bronze_rows) const {
  if (published_.quarantine == nullptr) return bronze_rows;
  return ForTasks(
      Format("(FROM {} UNION ALL BY NAME SELECT {}, -1 - _position AS _position FROM {})",
             bronze_rows, QuoteNames(sql::NamesOf(bronze::Columns())),
             WithoutRecord(PODIUM_TRY(published_.quarantine->Scan(lake::Positions::kInclude)))));
}

Result<std::string> CarryOver::StoredRows() const {
  return Format("(SELECT {} FROM {})", AsSent(*earlier_), PODIUM_TRY(published_.table->Scan()));
}

/// The stored rows that the records which are left account for.
Result<std::string> CarryOver::RowsThatRecordsGave() {
  sql::Engine& engine = work_.context.engine();
  const std::string unchanged =
      Format("SELECT * FROM {} AS kept ANTI JOIN {} AS withdrawn USING (_batch_id, _sequence)",
             PODIUM_TRY(backlog_.bronze->Scan(lake::Positions::kInclude)), withdrawn_.records);
  const std::string records = Format(
      "(FROM ({} UNION ALL BY NAME SELECT *, 0::BIGINT AS _position FROM {}) "
      "WHERE _batch_id <= {} AND NOT {})",
      unchanged, withdrawn_.records, BatchOf(published_.progress),
      bronze::ExcludedSql(definition_.source));
  const Judge judge = PODIUM_TRY(MakeJudge(engine, *earlier_, PODIUM_TRY(ForTasks(records))));
  std::string rows = PODIUM_TRY(
      work_.Keep("judged_then", "FROM " + PODIUM_TRY(sql::InTasks(engine, judge.query))));
  const std::vector<std::string>& key = definition_.spec.key;
  if (!key.empty()) {
    rows = Format("(FROM {} WHERE {} QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1)",
                  rows, kIsValid, QuoteNames(key), WinnerFirst(*earlier_));
  }
  rows = PODIUM_SQL("(FROM {rows} WHERE _verdict = {kKept})", rows, +kKept);
  if (key.empty() || earlier_->LatestWins()) return rows;
  return WithoutResentRows(rows, records);
}

/// A record that `exclude` has come to name may only have repeated one that is gone. Its row then
/// stays, and the table had it before that load.
Result<std::string> CarryOver::WithoutResentRows(const std::string& rows,
                                                 const std::string& records) {
  sql::Engine& engine = work_.context.engine();
  const std::string excluded =
      PODIUM_SQL("FROM {records} WHERE {is_newly_excluded}", records, withdrawn_.is_newly_excluded);
  const int64_t first = PODIUM_TRY(engine.Integer("SELECT min(_batch_id) " + excluded));
  if (first <= 1) return rows;
  for (const iceberg::Snapshot* snapshot : published_.table->metadata().Ancestry()) {
    const lake::TablePtr before = lake::AtSnapshot(*published_.table, snapshot);
    if (!before->progress() || BatchOf(*before->progress()) >= first) continue;
    const std::vector<std::string> stored_key = StoredKey(definition_.spec);
    const auto has = [&](const std::string& name) {
      return before->schema().Find(name) != nullptr;
    };
    if (!std::ranges::all_of(stored_key, has)) break;
    std::string same = "true";
    for (size_t i = 0; i < stored_key.size(); ++i) {
      same += Format(" AND given.{} IS NOT DISTINCT FROM known.{}",
                     sql::QuoteName(definition_.spec.key[i]), sql::QuoteName(stored_key[i]));
    }
    const std::string resent = PODIUM_SQL(
        "SELECT _batch_id, _sequence FROM (SELECT * FROM {rows} AS given SEMI JOIN {Scan} AS known "
        "ON {same}) "
        "AS repeated SEMI JOIN (SELECT _batch_id, _sequence {excluded}) AS named USING (_batch_id, "
        "_sequence)",
        rows, PODIUM_TRY(before->Scan()), same, excluded);
    return PODIUM_SQL(
        "(SELECT * FROM {rows} AS given ANTI JOIN ({resent}) AS resent USING (_batch_id, "
        "_sequence))",
        rows, resent);
  }
  // A record with an event time is dropped together with those that it repeats.
  const int64_t undated = PODIUM_TRY(
      engine.Integer(PODIUM_SQL("SELECT count(*) {excluded} AND event_time IS NULL", excluded)));
  PODIUM_TRY(StopUnlessAccepted(
      undated > 0 ? "the excluded ones may repeat records that `retain` has dropped" : ""));
  return rows;
}

/// For a table without versions: the stored rows that no record accounts for. When they arrived is
/// not known, but they have beaten all records that the table has read.
Result<std::string> CarryOver::RowsOfTable() {
  const bool has_same_rules = published_.progress.contains(kDefinitionTextKey);
  std::vector<std::string> compared = ComparableFields(*earlier_, !has_same_rules);
  const std::string fields = QuoteNames(compared);
  compared.emplace_back("_copy");
  const bool comes_last = earlier_->LatestWins();
  const std::string rows = PODIUM_TRY(work_.Keep(
      "outlived",
      Format("SELECT {}, {} AS _verdict, {}::BIGINT AS _batch_id, {}::BIGINT AS _sequence, "
             "NULL::TIMESTAMPTZ AS _received_at FROM {} AS stored ANTI JOIN {} AS given ON {}",
             QuoteNames(sql::NamesOf(earlier_->fields)), +kKept,
             comes_last ? BatchOf(published_.progress) : 0, comes_last ? INT64_MAX : 0,
             Numbered(fields, PODIUM_TRY(StoredRows())),
             Numbered(fields, PODIUM_TRY(RowsThatRecordsGave())),
             lake::SameValues(compared, "stored", "given"))));
  // Rows that were made under other rules may differ from what their records give now.
  const int64_t count = PODIUM_TRY(work_.context.engine().Integer("SELECT count(*) FROM " + rows));
  if (has_same_rules && count > bronze::RowsExpired(*backlog_.bronze)) {
    PODIUM_TRY(StopUnlessAccepted("more of them lack one than `retain` has dropped"));
  }
  return "FROM " + rows;
}

Result<std::string> CarryOver::RowsOfState() {
  const std::string state = published_.state != nullptr
                                ? PODIUM_TRY(published_.state->Scan())
                                : sql::EmptyRelation(StateColumns(*earlier_));
  const std::string fields = QuoteNames(sql::NamesOf(earlier_->fields));
  const std::string gone = WithoutRecord(state);
  std::string rows = PODIUM_SQL(
      "SELECT {fields}, CASE _kind WHEN 'version' THEN {kKept} WHEN 'delete' THEN {kDelete} ELSE "
      "{kFiltered} END AS _verdict, "
      "{kArrival} FROM {gone} WHERE _kind <> 'key'",
      fields, +kKept, +kDelete, +kFiltered, kArrival, gone);
  if (!StateKinds::In(published_.progress).keys || definition_.spec.history) return rows;

  const std::string whole = PODIUM_SQL(
      "(SELECT {fields} FROM {StoredRows} UNION ALL SELECT {fields} FROM {state} WHERE _kind = "
      "'version')",
      fields, PODIUM_TRY(StoredRows()), state);
  return Format(
      "{} UNION ALL SELECT {}, {}, {} FROM (FROM {} WHERE _kind = 'key') AS expired "
      "ANTI JOIN {} AS whole ON {}",
      rows, fields, +kExpired, kArrival, gone, whole,
      lake::SameValues(KeyColumns(*earlier_), "expired", "whole"));
}

/// If the table's `retain` dropped logins before the state kept keys, only the links tell of them.
/// The first and the last of each link join `rows` as filtered ones, which link and do not show.
Result<std::string> CarryOver::WithDroppedLogins(const std::string& rows) {
  const project::SilverSpec& spec = work_.plan.spec;
  const std::optional<Micros> cutoff = ParseIsoInstant(
      lake::ValueOf(published_.table->metadata().properties, lake::kRetainedFromProperty));
  if (!spec.identity || !cutoff || StateKinds::In(published_.progress).keys) return rows;
  const lake::TablePtr links =
      PODIUM_TRY(work_.context.lake.Find({"identity", spec.table.name.name}));
  if (links == nullptr) return rows;
  const std::string ends = PODIUM_SQL(
      "SELECT anonymous_id, user_id, first_seen AS seen FROM {Scan} UNION "
      "SELECT anonymous_id, user_id, last_seen FROM {Scan}",
      PODIUM_TRY(links->Scan()));
  const std::string dropped = Format(
      "SELECT * FROM (FROM ({}) WHERE seen < {}) AS linked ANTI JOIN ({}) AS sent "
      "USING (anonymous_id, user_id, seen)",
      ends, sql::InstantLiteral(*cutoff),
      Logins(spec, work_.judged, sql::QuoteName(spec.identity->user)));
  const project::SilverSpec& then = definition_.spec;
  return Format(
      "({}) UNION ALL BY NAME SELECT anonymous_id AS {}, user_id AS {}, seen::{} AS {}, {} AS "
      "_verdict, 0::BIGINT AS _batch_id, 0::BIGINT AS _sequence FROM ({}) AS dropped",
      rows, sql::QuoteName(then.identity->anonymous), sql::QuoteName(then.identity->user),
      sql::FindColumn(earlier_->fields, then.time)->type.ToSql(), sql::QuoteName(then.time),
      +kFiltered, dropped);
}

Result<void> CarryOver::AddRows() {
  sql::Engine& engine = work_.context.engine();
  const Plan& plan = work_.plan;
  std::string earlier = PODIUM_TRY(RowsOfState());
  const bool has_versions =
      definition_.spec.history || StateKinds::In(published_.progress).HasVersions();
  if (!has_versions) earlier = Format("({}) UNION ALL {}", earlier, PODIUM_TRY(RowsOfTable()));
  earlier = PODIUM_TRY(WithDroppedLogins(earlier));
  const std::string converted = PODIUM_TRY(work_.Keep(
      "converted",
      PODIUM_SQL("SELECT {fields}, {fits} AS _fits, _verdict, {kArrival}, row_number() OVER () + "
                 "({kFirstCarriedOrigin}) AS _origin FROM ({earlier})",
                 conversion_.fields, conversion_.fits, kArrival, kFirstCarriedOrigin, earlier)));

  Plan rules = PODIUM_TRY(PlanRows(engine, conversion_.rules, plan.source, {}));
  rules.fields = plan.fields;
  const std::string whole =
      PODIUM_SQL("(FROM {converted} WHERE _fits AND _verdict = {kKept})", converted, +kKept);
  const Judge judge = PODIUM_TRY(MakeJudgeOfFields(engine, rules, whole));
  const std::string judged =
      PODIUM_TRY(work_.Keep("carried", "FROM " + PODIUM_TRY(sql::InTasks(engine, judge.query))));

  // Without its record, a row cannot wait in the quarantine.
  const sql::TextRows refused = PODIUM_TRY(engine.Texts(PODIUM_SQL(
      "SELECT count(*), min(reason) FROM (SELECT _rejected[1].reason AS reason FROM {judged} "
      "WHERE _verdict = {kQuarantined} UNION ALL SELECT 'a value does not fit its new type' FROM "
      "{converted} "
      "WHERE NOT _fits)",
      judged, +kQuarantined, converted)));
  const lake::TableName& name = plan.spec.table.name;
  if (const int64_t count = std::stoll(*refused[0][0]);
      count > 0 && !work_.context.accepted.contains(name)) {
    return RefuseRebuild(name, backlog_,
                         Format("the definition refuses {} of them, as when {}",
                                WithThousands(count), refused[0][1].value_or("")),
                         "undo the change");
  }
  const std::string kept = PODIUM_SQL("FROM {judged} WHERE _verdict = {kKept}", judged, +kKept);
  carried_ = PODIUM_TRY(engine.Integer("SELECT count(*) " + kept));
  work_.judged = PODIUM_TRY(work_.Keep(
      "judged",
      PODIUM_SQL("FROM {judged} UNION ALL BY NAME {kept} UNION ALL BY NAME "
                 "SELECT * EXCLUDE (_fits) FROM {converted} WHERE _fits AND _verdict <> {kKept}",
                 work_.judged, kept, converted, +kKept)));
  return {};
}

void CarryOver::Report() const {
  if (carried_ == 0) return;
  std::string note = Format("carried over {} whose records `retain` has dropped from {}",
                            Counted(carried_, "row"), backlog_.bronze->name().ToString());
  if (!conversion_.unknown.empty()) {
    note += Format("; they have no value for `{}`", Join(conversion_.unknown, "` or `"));
  }
  work_.outcome.notes.push_back(std::move(note));
}

}  // namespace podium::silver
