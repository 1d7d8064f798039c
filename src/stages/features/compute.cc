#include "stages/features/compute.h"

#include "base/memory_budget.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/sweep/task_sweep.h"

namespace podium::features {
namespace {

using sql::QuoteName;

std::string EmptyValue(const Measure& measure) {
  if (measure.by) return "MAP {}";
  if (measure.aggregate == Aggregate::kLast) return "[]";
  const bool is_zero = measure.aggregate == Aggregate::kCount ||
                       measure.aggregate == Aggregate::kSum ||
                       measure.aggregate == Aggregate::kCountDistinct;
  return is_zero ? "0" : "NULL";
}

}  // namespace

Relation ValuesOf(const Plan& plan, const Relation& swept) {
  const std::string prefix = sql::QuoteText(plan.device_prefix);
  const std::string is_shown =
      plan.HidesDevices() ? PODIUM_SQL("NOT starts_with(_entity, {prefix})", prefix) : "true";
  std::string measures;
  for (size_t i = 0; i < plan.measured.size(); ++i) {
    auto [column, value] = plan.measured[i];
    // Only `ttl` can drop an entity that has events.
    if (plan.spec.ttl) {
      const std::string empty = EmptyValue(plan.program.measures[i]);
      const std::string type = column.type.ToSql();
      value =
          PODIUM_SQL("CASE WHEN _is_active OR _is_listed THEN {value} ELSE ({empty})::{type} END",
                     value, empty, type);
    }
    measures += PODIUM_SQL(", {value} AS {name}", value, QuoteName(column.name));
  }
  const std::string type = plan.entity.type.ToSql();
  Relation rows = PODIUM_RELATION(R"(
      SELECT *, (CASE WHEN {is_shown} THEN _entity END)::{type} AS {name},
             (_is_active OR _is_listed) AND {is_shown} AS _exists{measures}
      FROM {swept})",
                                  is_shown, type, QuoteName(plan.entity.name), measures, swept);
  for (const auto& [column, value] : plan.derived) {
    rows = PODIUM_RELATION("SELECT *, {value} AS {name} FROM {rows}", value, QuoteName(column.name),
                           rows);
  }
  return rows;
}

Result<int64_t> Compute(Workspace& work, const Scope& scope, const Relation& requests,
                        const std::function<Result<void>(const Pass&)>& visit) {
  sql::Engine& engine = work.context.engine();
  // Otherwise one thread would do all the sweeping.
  PODIUM_TRY(engine.Set("preserve_insertion_order", "false"));
  const AttributeVersions attributes = PODIUM_TRY(AttributeVersions::Load(work, scope.entities));
  const EventQuery events = PODIUM_TRY(PrepareEvents(work, scope));
  StoreQueries queries{events.sql};
  if (!requests.empty()) {
    queries.requests.push_back(PODIUM_TRY(work.Shard(requests, "_entity")).SelectAll());
  }
  if (const Relation listed = attributes.Entities(); scope.entities.empty() && !listed.empty()) {
    queries.requests.push_back(
        PODIUM_SQL("SELECT _entity, {kNever}, 0 FROM {listed}", kNever, listed));
  }
  const auto values_of = [&](const auto& source) -> Result<Relation> {
    return ValuesOf(work.plan, attributes.JoinTo(PODIUM_TRY(engine.Define(source))));
  };

  if (!work.executor().capabilities().shares_memory) {
    int64_t count = 0;
    PODIUM_TRY(visit([&](Schedule schedule, const ValuesReader& read) -> Result<void> {
      const auto sweep =
          std::make_shared<TaskSweep>(work.plan.program, queries, std::move(schedule));
      const Relation values =
          PODIUM_TRY(work.executor().InTasks(PODIUM_TRY(values_of(sweep)).SelectAll()));
      count = sweep->CountEvents();
      return read(values);
    }));
    return count;
  }

  const MemoryReservation memory(MemoryFor(MemoryUse::kEvents));
  EventStore store(work.plan.program, memory.bytes(), work.context.scratch_folder);
  const Result<void> filled = queries.Fill(engine, store);
  if (events.owners != nullptr) events.owners->Clear();
  if (!filled) return std::unexpected(filled.error());
  const Pass in_memory = [&](Schedule schedule, const ValuesReader& read) -> Result<void> {
    const auto sweep = std::make_shared<SweepSource>(store, std::move(schedule));
    PODIUM_TRY(read(PODIUM_TRY(values_of(sweep))));
    return sweep->Status();
  };
  for (bool has_pass = true; has_pass;) {
    PODIUM_TRY(visit(in_memory));
    has_pass = PODIUM_TRY(store.NextPass());
  }
  return store.CountEvents();
}

}  // namespace podium::features
