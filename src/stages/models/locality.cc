#include "stages/models/locality.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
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

Result<std::optional<std::string>> FindObstacle(sql::Engine& engine, const sql::Relation& rows,
                                                const lake::Table& input, const Grain& grain) {
  const std::string unit = grain.kind == Grain::Kind::kDay
                               ? Format("the UTC day of `{}`", grain.input_column)
                               : Format("`{}` as it is", grain.input_column);
  std::string wrong_output = Format("its `{}` is not {}", grain.output_column, unit);
  const std::vector<sql::Column> columns = input.columns();
  const sql::Column* column = sql::FindColumn(columns, grain.input_column);
  if (column == nullptr) return wrong_output;
  const std::string marker = RandomUuid();
  PODIUM_TRY(lake::DefineView(engine, input.name(),
                              PODIUM_TRY(lake::AsDeclared(input, sql::StandIn(marker, columns)))));
  const std::string query =
      PODIUM_SQL("SELECT {output_column} FROM {rows}", sql::QuoteName(grain.output_column), rows);
  const std::string plan = PODIUM_TRY(sql::SerializePlan(engine, query, sql::PlanStage::kBound));
  if (CallsUnrepeatable(plan)) return "it calls a function whose result varies, such as `random()`";

  // The marker is the stand-in's first column.
  const locality::Input followed{marker, column - columns.data() + 1, grain.kind};
  locality::Proof proof = std::unexpected(locality::kUnknownStep);
  const Result<void> read = iceberg::ReadJson(plan, [&](iceberg::Json& root) {
    const std::vector<iceberg::Json> plans = root.Peek("plans").Items();
    if (plans.size() == 1) proof = locality::FollowPlan(plans[0], followed);
  });
  if (!read) return locality::kUnknownStep;
  if (!proof) return ReplaceAll(proof.error(), "GRAIN", unit);
  if (proof->reads_input && !proof->Carries(0)) return wrong_output;
  return std::nullopt;
}

}  // namespace podium::models
