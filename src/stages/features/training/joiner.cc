#include "stages/features/training/joiner.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "io/sql/vector.h"
#include "stages/features/compute.h"
#include "stages/features/training/arrivals.h"
#include "stages/features/training/coverage.h"

namespace podium::features {
namespace {

using sql::Column;
using sql::Kind;
using sql::QuoteName;

/// Lists and maps stay in memory up to this share of the events' budget.
constexpr int64_t kNestedShares = 4;

/// How much more room lists and maps take while a file is written than they do stored.
constexpr int64_t kWritingFactor = 16;

/// No writer gathers as many.
constexpr int64_t kManyRows = 500'000;

}  // namespace

std::string EntityText(std::string value, const sql::Type& type, const sql::Type& entity) {
  if (type.kind == Kind::kJson) value = Format("({} ->> '$')", value);
  const std::string target = entity.ToSql();
  const std::string cast = PODIUM_SQL("TRY_CAST({value} AS {target})", value, target);
  if (!sql::IsIntOrLong(entity.kind)) return cast + "::VARCHAR";
  // The cast would round 1.5 to another entity's id.
  return PODIUM_SQL(
      "CASE WHEN {cast}::DOUBLE = TRY_CAST({value} AS DOUBLE) THEN {cast}::VARCHAR END", cast,
      value);
}

std::string OutputName(const Plan& plan, const Column& value) {
  return plan.spec.name + "__" + value.name;
}

Joiner::Joiner(const step::Context& context, const StoredLabels& labels, bool known_at)
    : context_(context),
      labels_(labels),
      known_at_(known_at),
      nested_memory_(MemoryFor(MemoryUse::kEvents) / kNestedShares),
      nested_(std::make_shared<NestedValues>(nested_memory_.bytes(), context.scratch_folder)) {}

void Joiner::AddColumn(const std::string& sql, const std::string& name) {
  joined_.push_back(PODIUM_SQL("{sql} AS {name}", sql, QuoteName(name)));
  outputs_.push_back(QuoteName(name));
}

Relation Joiner::RequestsFor(const Plan& plan, const Column& entity) const {
  const std::string id = EntityText(labels_.NameOf(entity), entity.type, plan.entity.type);
  return PODIUM_RELATION("SELECT {id} AS _entity, _at, _row FROM {table}", id, labels_.table);
}

Result<void> Joiner::AddGroup(const Plan& plan, const Column& entity) {
  Workspace work(context_, plan);
  work.known_at = known_at_;
  notes_.append_range(PODIUM_TRY(CheckCoverage(work, RequestsFor(plan, entity))));
  return AddValues(plan, entity);
}

Result<void> Joiner::AddValues(const Plan& plan, const Column& entity) {
  std::vector<Column> nested;
  std::vector<std::string> stored;
  for (const Column& value : plan.values) {
    if (shares_memory_ && !value.type.children.empty()) {
      nested.push_back(value);
    } else {
      stored.push_back(QuoteName(value.name));
    }
  }
  if (!nested.empty())
    stored.push_back(PODIUM_TRY(nested_->StoreSql(engine_, nested)) + " AS _place");

  Workspace work(context_, plan);
  work.known_at = known_at_;
  const Relation table =
      PODIUM_TRY(StoreValues(work, RequestsFor(plan, entity), Join(stored, ", ")));
  PODIUM_TRY(nested_->Status());

  joins_ += PODIUM_SQL(" JOIN {table} ON {table}._row = labels._row", table);
  const std::string row = engine_.UniqueName("nested");
  if (!nested.empty()) {
    const std::string place = engine_.UniqueName("place");
    joined_.push_back(PODIUM_SQL("{table}._place AS {place}", table, place));
    const std::string get = PODIUM_TRY(nested_->FetchSql(engine_, nested, place));
    fetched_.push_back(PODIUM_SQL("{get} AS {row}", get, row));
    problems_.push_back(row + "._problem");
  }
  for (const Column& value : plan.values) {
    const std::string output = OutputName(plan, value);
    if (std::ranges::contains(nested, value)) {
      outputs_.push_back(
          PODIUM_SQL("{row}.{name} AS {output}", row, QuoteName(value.name), QuoteName(output)));
    } else {
      AddColumn(PODIUM_SQL("{table}.{name}", table, QuoteName(value.name)), output);
    }
  }

  const int64_t unknown = PODIUM_TRY(work.CountWhere(table, "NOT _exists"));
  if (unknown == 0) return {};
  notes_.push_back(
      Format("`{}` has empty values for {}: nothing was known of that `{}` at that time",
             plan.spec.name, Counted(unknown, "label"), entity.name));
  return {};
}

Result<TrainingSet> Joiner::Finish() {
  PODIUM_TRY(engine_.Execute("SET preserve_insertion_order = true"));
  TrainingSet set{PODIUM_SQL("SELECT {joined} FROM {table} AS labels{joins} ORDER BY labels._row",
                             Join(joined_, ", "), labels_.table, joins_),
                  std::move(notes_)};
  if (fetched_.empty()) return set;
  set.query =
      PODIUM_SQL(R"(
      SELECT {outputs} FROM (SELECT *, {fetched} FROM ({query}))
      WHERE if(coalesce({problems}) IS NULL, true, error(coalesce({problems}))))",
                 Join(outputs_, ", "), Join(fetched_, ", "), set.query, Join(problems_, ", "));
  const int64_t parts = nested_->bytes() * kWritingFactor / MemoryFor(MemoryUse::kEvents);
  if (parts == 0) return set;
  const int64_t rows = labels_.count / (parts + 1);
  if (rows < kManyRows) set.most_rows_in_memory = std::max<int64_t>(rows, 1);
  return set;
}

Result<Relation> Joiner::StoreValues(Workspace& work, const Relation& requests,
                                     const std::string& outputs) {
  const std::string entities =
      PODIUM_SQL("SELECT DISTINCT _entity FROM {requests} WHERE _entity IS NOT NULL", requests);
  Scope scope{.entities = PODIUM_TRY(work.Keep("labelled", entities)),
              .times = PODIUM_TRY(LabelTimes()),
              .at_earlier_times = !shares_memory_};
  if (const project::SilverSpec& source = work.plan.source; known_at_ && !source.ReplacesRows()) {
    if (!arrivals_.contains(source.table.name)) {
      arrivals_.emplace(source.table.name, PODIUM_TRY(WithArrivals(context_, source)));
    }
    scope.arrivals = arrivals_.at(source.table.name).name();
  }
  if (known_at_) PODIUM_TRY(RequireReceipts(work, scope.arrivals, labels_.table));

  Relation table = Relation::Named(engine_.UniqueName("values"));
  bool is_first = true;
  const auto store = [&](const Relation& values) -> Result<void> {
    const std::string rows =
        PODIUM_SQL("SELECT _row, _exists, {outputs} FROM {values}", outputs, values);
    PODIUM_TRY(std::exchange(is_first, false)
                   ? work.executor().CreateTable(table, rows, sql::Visibility::kCursorsToo)
                   : work.executor().Insert(table, rows));
    return {};
  };
  PODIUM_TRY(Compute(work, scope, requests,
                     [&](const Pass& pass) { return pass({Schedule::Kind::kOwnTimes}, store); }));
  return table;
}

Result<std::vector<Micros>> Joiner::LabelTimes() {
  if (!times_.empty()) return times_;
  // Labels that are on other machines may be too many to list here.
  const std::string at = shares_memory_ ? "_at" : "coalesce(max(_at), 0)";
  const std::string times = PODIUM_SQL("SELECT {at} FROM {table}", at, labels_.table);
  PODIUM_TRY(engine_.ForEachBatch(times, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) times_.push_back(batch[0].At<Micros>(row));
  }));
  if (times_.empty()) times_.push_back(kAlways);
  std::ranges::sort(times_);
  times_.erase(std::ranges::unique(times_).begin(), times_.end());
  return times_;
}

}  // namespace podium::features
