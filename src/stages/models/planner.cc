#include "stages/models/planner.h"

#include <algorithm>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/clock.h"
#include "io/sql/executor.h"
#include "io/sql/sql_text.h"
#include "stages/models/plan/bound_values.h"
#include "stages/models/plan/obstacles.h"
#include "stages/models/plan/plan_reader.h"
#include "stages/models/update/aggregates.h"
#include "stages/models/update/whole.h"
#include "stages/step/inputs.h"
#include "stages/step/outside_tables.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::models {
namespace {

/// Instants that no SQL would name, by which the clock is found in a plan.
constexpr Micros kMarkedClock = 3'712'345'678'912'347;
constexpr Micros kOtherClock = 3'845'678'123'456'789;

struct StoredInput {
  StandInTable table;
  lake::DeclaredTypes types;
};

/// Takes back the views and macros that were defined while it lasted.
class Draft {
 public:
  explicit Draft(sql::Engine& engine) : engine_(engine) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { std::ignore = engine_.Execute("ROLLBACK"); }

 private:
  sql::Engine& engine_;
};

class Planner {
 public:
  Planner(const step::Context& context, const project::ModelSpec& model, const Sources& sources,
          std::vector<StoredInput> inputs)
      : context_(context), model_(model), sources_(sources), inputs_(std::move(inputs)) {}

  /// With `kMarkedClock` it gives a plan for any time, or nothing if the SQL has no such plan.
  Result<std::optional<Planned>> Run(std::optional<Micros> now) {
    const bool marks_clock = now == kMarkedClock;
    PODIUM_TRY(DefinePlanFunctions(engine_));
    PODIUM_TRY(engine_.Execute("BEGIN"));
    const Draft draft(engine_);
    std::map<std::string, StandInTable> tables;
    for (const auto& [table, types] : inputs_) {
      const std::string marker = RandomUuid();
      tables[marker] = table;
      PODIUM_TRY(lake::DefineView(
          engine_, table.name, types.Restore(sql::StandIn(marker, table.columns), table.columns)));
    }
    for (const project::ModelSpec* view : sources_.views) {
      PODIUM_TRY(lake::DefineView(engine_, view->table.name, sql::EncloseQuery(view->query.text)));
    }
    const std::string clock = marks_clock ? FormatInstant(kMarkedClock) : "";
    const std::string json = PODIUM_TRY(BoundPlan(now));
    if (marks_clock &&
        ReplaceAll(PODIUM_TRY(BoundPlan(kOtherClock)), FormatInstant(kOtherClock), clock) != json) {
      return std::nullopt;
    }
    Planned plan = ReadPlan(json, tables, clock);
    if (!plan) return plan;
    if (!FollowsClock(*plan)) return std::nullopt;
    if (const Obstacle obstacle = FindObstacle(*plan); !obstacle.empty())
      return Planned(std::unexpected(obstacle));
    plan->clock_obstacle = FindClockObstacle(*plan);
    if (const Result<void> bound = Sign(*plan); !bound) {
      return Planned(std::unexpected(Format("{} ({})", kCannotFollow, bound.error().message)));
    }
    return plan;
  }

 private:
  Result<std::string> BoundPlan(std::optional<Micros> clock) {
    if (clock) PODIUM_TRY(sql::PretendClock(engine_, *clock));
    return sql::SerializePlan(engine_, query_, sql::PlanStage::kBound);
  }

  /// Fails unless the plan's own SQL binds, and to the model's types.
  Result<void> Sign(Plan& plan) {
    const std::vector<sql::Column> columns = PODIUM_TRY(engine_.Describe(query_));
    if (columns.size() != plan.outputs.size()) return Fail(Code::kSql, "its types would differ");
    const sql::Relation rows = PODIUM_TRY(ComposeRows(
        plan, sql::InstantLiteral(kMarkedClock),
        [&](const lake::TableName& name) -> Result<sql::Relation> {
          const auto input = std::ranges::find(sources_.tables, name) - sources_.tables.begin();
          return sql::EmptyRelation(inputs_.at(input).table.columns);
        }));
    const std::string query = AsModelRows(plan, rows, columns, true).SelectAll();
    const std::vector<sql::Column> ours = PODIUM_TRY(engine_.Describe(query));
    if (!std::ranges::equal(ours, columns, {}, &sql::Column::type, &sql::Column::type)) {
      return Fail(Code::kSql, "its types would differ");
    }
    // The engine's hashes may differ between its versions.
    plan.signature = HashHex(sql::Engine::Version() + query);
    return {};
  }

  const step::Context& context_;
  sql::Engine& engine_ = context_.engine();
  const project::ModelSpec& model_;
  const Sources& sources_;
  std::vector<StoredInput> inputs_;  ///< In the order of the sources' tables.
  std::string query_ = sql::EncloseQuery(model_.query.text).text();
};

Result<StoredInput> InputNamed(const step::Context& context, const lake::TableName& name) {
  if (const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name))) {
    const lake::DeclaredTypes types = PODIUM_TRY(lake::DeclaredTypes::Of(*table));
    return StoredInput{{name, table->columns()}, types};
  }
  const std::vector<sql::Column> columns =
      PODIUM_TRY(context.engine().Describe(lake::QuoteTable(name).SelectAll()));
  return StoredInput{{name, columns}};
}

void AddSources(const project::Project& project, const project::ModelSpec& reader,
                Sources& sources) {
  for (const lake::TableName& name : reader.inputs) {
    const project::ModelSpec* view = project.FindView(name);
    if (view == nullptr) {
      if (!std::ranges::contains(sources.tables, name)) sources.tables.push_back(name);
    } else if (!std::ranges::contains(sources.views, view)) {
      AddSources(project, *view, sources);
      sources.views.push_back(view);
    }
  }
}

std::shared_ptr<const Planned> Refused(const Obstacle& why) {
  return std::make_shared<const Planned>(std::unexpected(why));
}

}  // namespace

Sources Sources::Of(const project::Project& project, const project::ModelSpec& model) {
  Sources sources;
  AddSources(project, model, sources);
  return sources;
}

std::string Sources::ClockAsRead(const step::Context& context,
                                 const project::ModelSpec& model) const {
  std::string finest = step::ClockAsReadBy(context, model);
  for (const project::ModelSpec* view : views) {
    // An instant is longer than a date.
    const std::string clock = step::ClockAsReadBy(context, *view);
    if (clock.size() > finest.size()) finest = clock;
  }
  return finest;
}

Result<std::shared_ptr<const Planned>> PlanModel(const step::Context& context,
                                                 const project::ModelSpec& model) {
  sql::Engine& engine = context.engine();
  if (!engine.executor().capabilities().uses_local_caches) {
    return Refused("this engine keeps no state between runs");
  }
  const Sources sources = Sources::Of(context.project, model);
  std::string key = "model-plan ";
  bool reads_clock = false;
  std::vector<const project::ModelSpec*> readers = sources.views;
  readers.push_back(&model);
  for (const project::ModelSpec* reader : readers) {
    if (step::MayNameOutsideTables(reader->query.text)) {
      return Refused("it reads an outside table, whose changes Podium cannot follow");
    }
    key += reader->table.name.ToString() + sql::QuoteText(reader->query.text);
    reads_clock |= reader->reads_clock;
  }
  std::vector<StoredInput> inputs;
  for (const lake::TableName& name : sources.tables) {
    const auto& [table, types] = inputs.emplace_back(PODIUM_TRY(InputNamed(context, name)));
    key += sql::EmptyRelation(table.columns).text() + types.ToJson();
  }

  Planner planner(context, model, sources, std::move(inputs));
  const auto made = engine.Memo<const std::optional<Planned>>(
      key, [&] { return planner.Run(reads_clock ? kMarkedClock : std::optional<Micros>()); });
  // If the SQL does not bind, its build says why.
  if (!made && made.error().code == Code::kSql) return Refused(kCannotFollow);
  const std::shared_ptr<const std::optional<Planned>> timeless = PODIUM_TRY(made);
  if (*timeless) return std::shared_ptr<const Planned>(timeless, &**timeless);
  const std::optional<Micros> now = ParseIsoInstant(sources.ClockAsRead(context, model));
  Planned plan = PODIUM_TRY(planner.Run(now)).value();
  if (plan) plan->clock_obstacle = "it reads the clock in a join, VALUES or a table function";
  return std::make_shared<const Planned>(std::move(plan));
}

}  // namespace podium::models
