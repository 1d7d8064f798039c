#include "stages/models/locality.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/query/scan_filters.h"
#include "project/sql_rules.h"
#include "stages/models/locality/plan_steps.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::models {
namespace {

/// Quotes inside the plan's constants are escaped, so only a call can match.
bool CallsUnrepeatable(const std::string& plan) {
  return std::ranges::any_of(project::UnrepeatableFunctions(), [&](std::string_view name) {
    return plan.contains(Format(R"("name":"{}")", name));
  });
}

}  // namespace

Result<std::optional<Obstacle>> FindObstacle(sql::Engine& engine, const std::string& rows,
                                             const lake::Table& input, const Grain& grain) {
  const std::vector<sql::Column> columns = input.columns();
  const sql::Column* column = sql::FindColumn(columns, grain.input_column);
  if (column == nullptr) return Obstacle::kOutputColumn;
  const query::StandIn stand_in{RandomUuid(), &input.schema()};
  PODIUM_TRY(lake::DefineView(engine, input.name(),
                              PODIUM_TRY(lake::AsDeclared(input, stand_in.ToSql()))));
  const std::string plan = PODIUM_TRY(sql::SerializePlan(
      engine,
      PODIUM_SQL("SELECT {output_column} FROM {rows}", sql::QuoteName(grain.output_column), rows),
      sql::PlanStage::kBound));
  if (CallsUnrepeatable(plan)) return Obstacle::kUnrepeatable;

  // The marker is the stand-in's first column.
  const locality::Input followed{stand_in.marker, column - columns.data() + 1, grain.kind};
  locality::Proof proof = std::unexpected(Obstacle::kUnknown);
  const Result<void> read = iceberg::ReadJson(plan, [&](iceberg::Json& root) {
    const std::vector<iceberg::Json> plans = root.Peek("plans").Items();
    if (plans.size() == 1) proof = locality::FollowPlan(plans[0], followed);
  });
  if (!read) return Obstacle::kUnknown;
  if (!proof) return proof.error();
  if (proof->reads_input && !proof->Carries(0)) return Obstacle::kOutputColumn;
  return std::nullopt;
}

std::string Explain(Obstacle obstacle, const Grain& grain) {
  const bool is_day = grain.kind == Grain::Kind::kDay;
  const std::string unit = is_day ? Format("the UTC day of `{}`", grain.input_column)
                                  : Format("`{}` as it is", grain.input_column);
  switch (obstacle) {
    case Obstacle::kOutputColumn:
      return Format("its `{}` is not {}", grain.output_column, unit);
    case Obstacle::kGroupBy:
      return "a GROUP BY does not include " + unit;
    case Obstacle::kGroupingSets:
      return "a ROLLUP, CUBE or GROUPING SETS has a level without " + unit;
    case Obstacle::kTotal:
      return "an aggregate or a scalar subquery reads all rows";
    case Obstacle::kWindow:
      return "a window is not partitioned by " + unit;
    case Obstacle::kDistinct:
      return "a DISTINCT or UNION does not include " + unit;
    case Obstacle::kLimit:
      return "a LIMIT or OFFSET counts all rows";
    case Obstacle::kSample:
      return "it takes a SAMPLE";
    case Obstacle::kJoin:
      return "a JOIN does not match on " + unit;
    case Obstacle::kSubquery:
      return "a subquery does not match on " + unit;
    case Obstacle::kSetOperation:
      return "a UNION, EXCEPT or INTERSECT has a side without " + unit;
    case Obstacle::kRecursion:
      return "WITH RECURSIVE can reach any row";
    case Obstacle::kUnrepeatable:
      return "it calls a function whose result varies, such as `random()`";
    case Obstacle::kUnknown:
      return "Podium cannot follow a step of its plan";
  }
  std::unreachable();
}

}  // namespace podium::models
