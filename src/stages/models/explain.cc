#include "stages/models/explain.h"

#include <algorithm>

#include "base/text.h"
#include "stages/models/incremental.h"
#include "stages/models/maintainer.h"
#include "stages/models/model.h"
#include "stages/models/plan/steps.h"
#include "stages/models/planner.h"
#include "stages/step/checkpoint.h"

namespace podium::models {

Result<Explanation> Explain(const step::Context& context, const project::ModelSpec& model) {
  const std::shared_ptr<const Planned> planned = PODIUM_TRY(PlanModel(context, model));
  const Planned& plan = *planned;
  const step::Checkpoint done =
      step::Checkpoint::Of(PODIUM_TRY(context.lake.Find(model.table.name)).get());
  Obstacle why = plan ? "" : plan.error();
  if (plan && done.definition == DefinitionHash(model) && !NamesState(done)) why = done.why_costly;
  if (why.empty()) {
    const std::string& clock = plan->clock_obstacle;
    return Explanation{true, clock.empty() ? "" : "a new clock rebuilds it, because " + clock,
                       DescribeSteps(*plan)};
  }
  // Its `incremental` cannot be proved before its inputs exist.
  if (!model.incremental || WhyNotIncremental(context, model).value_or(why))
    return Explanation{false, why};
  const std::string from = model.incremental->from.ToString();
  return Explanation{
      true,
      Format("a change to any input but {} rebuilds it, because {}", from, why),
      {Format("{}: recomputes each `{}` that changed", from, model.incremental->by.name)}};
}

}  // namespace podium::models
