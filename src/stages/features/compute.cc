#include "stages/features/compute.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/sweep/task_sweep.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// The events of one pass take this share of `memory_limit`, or this much where there is none.
constexpr int64_t kMemoryLimitShares = 4;
constexpr int64_t kDefaultBudgetBytes = 1'000'000'000;

std::string EmptyValue(const Measure& measure) {
  if (measure.by) return "MAP {}";
  if (measure.aggregate == Aggregate::kLast) return "[]";
  const bool is_zero = measure.aggregate == Aggregate::kCount ||
                       measure.aggregate == Aggregate::kSum ||
                       measure.aggregate == Aggregate::kCountDistinct;
  return is_zero ? "0" : "NULL";
}

using Use = std::function<Result<void>(const std::string&)>;

class MemoryPass : public Pass {
 public:
  MemoryPass(const Workspace& work, const AttributeVersions& attributes, EventStore& store)
      : work_(work), attributes_(attributes), store_(store) {}

  Result<void> Read(Schedule schedule, const Use& use) const override {
    const auto source = std::make_shared<SweepSource>(store_, std::move(schedule));
    const std::string swept = PODIUM_TRY(work_.context.engine().Define(source));
    PODIUM_TRY(use(ValuesSql(work_.plan, attributes_.JoinTo(swept))));
    return source->Status();
  }

 private:
  const Workspace& work_;
  const AttributeVersions& attributes_;
  EventStore& store_;
};

class ClusterPass : public Pass {
 public:
  ClusterPass(const Workspace& work, const AttributeVersions& attributes, StoreQueries queries)
      : work_(work), attributes_(attributes), queries_(std::move(queries)) {}

  Result<void> Read(Schedule schedule, const Use& use) const override {
    sql::Engine& engine = work_.context.engine();
    const auto source = std::make_shared<TaskSweep>(work_.plan.program, queries_, schedule);
    const std::string swept = PODIUM_TRY(engine.Define(source));
    const std::string values = PODIUM_TRY(
        sql::InTasks(engine, "FROM " + ValuesSql(work_.plan, attributes_.JoinTo(swept))));
    events_ = source->CountEvents();
    return use(values);
  }

  [[nodiscard]] int64_t CountEvents() const { return events_; }

 private:
  const Workspace& work_;
  const AttributeVersions& attributes_;
  StoreQueries queries_;
  mutable int64_t events_ = 0;
};

}  // namespace

int64_t BudgetBytes(const step::Context& context) {
  const std::optional<int64_t>& limit = context.project.settings.memory_limit_bytes;
  return limit ? *limit / kMemoryLimitShares : kDefaultBudgetBytes;
}

std::string ValuesSql(const Plan& plan, const std::string& swept) {
  const std::string is_shown = plan.HidesDevices() ? Format("NOT starts_with(_entity, {})",
                                                            sql::QuoteText(plan.DevicePrefix()))
                                                   : "true";
  std::string outputs = PODIUM_SQL(
      "*, (CASE WHEN {is_shown} THEN _entity END)::{ToSql} AS {name}, (_is_active OR _is_listed) "
      "AND {is_shown} AS "
      "_exists",
      is_shown, plan.entity.type.ToSql(), QuoteName(plan.entity.name));
  for (size_t i = 0; i < plan.measured.size(); ++i) {
    const auto& [column, sql] = plan.measured[i];
    // Only `ttl` can drop an entity that has events.
    const std::string value =
        plan.spec.ttl ? Format("CASE WHEN _is_active OR _is_listed THEN {} ELSE ({})::{} END", sql,
                               EmptyValue(plan.program.measures[i]), column.type.ToSql())
                      : sql;
    outputs += PODIUM_SQL(", {value} AS {name}", value, QuoteName(column.name));
  }
  std::string rows = PODIUM_SQL("(SELECT {outputs} FROM {swept})", outputs, swept);
  for (const auto& [column, sql] : plan.derived) {
    rows = PODIUM_SQL("(SELECT *, {sql} AS {name} FROM {rows})", sql, QuoteName(column.name), rows);
  }
  return rows;
}

Result<int64_t> Compute(Workspace& work, const Scope& scope, const std::string& requests,
                        const std::function<Result<void>(const Pass&)>& visit) {
  sql::Engine& engine = work.context.engine();
  // Otherwise one thread would do all the sweeping.
  PODIUM_TRY(engine.Execute("SET preserve_insertion_order = false"));
  const AttributeVersions attributes = PODIUM_TRY(AttributeVersions::Load(work, scope.entities));
  const std::string listed = scope.entities.empty() ? attributes.Entities() : "";
  std::unique_ptr<EventQuery> events = PODIUM_TRY(EventQuery::Prepare(work, scope));
  StoreQueries queries{events->sql()};
  if (!requests.empty()) {
    queries.requests.push_back("FROM " + PODIUM_TRY(work.Shard("(" + requests + ")", "_entity")));
  }
  if (!listed.empty()) {
    queries.requests.push_back(
        PODIUM_SQL("SELECT _entity, {kNever}, 0 FROM ({listed})", kNever, listed));
  }
  if (engine.cluster() != nullptr) {
    const ClusterPass pass(work, attributes, std::move(queries));
    PODIUM_TRY(visit(pass));
    return pass.CountEvents();
  }

  EventStore store(work.plan.program, BudgetBytes(work.context), work.context.scratch_folder);
  PODIUM_TRY(queries.Fill(engine, store));
  events.reset();
  for (bool has_pass = true; has_pass;) {
    PODIUM_TRY(visit(MemoryPass(work, attributes, store)));
    has_pass = PODIUM_TRY(store.NextPass());
  }
  return store.CountEvents();
}

}  // namespace podium::features
