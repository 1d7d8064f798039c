#include "stages/models/view.h"

#include "stages/step/inputs.h"
#include "stages/step/outside_tables.h"
#include "stages/step/published_views.h"
#include "stages/step/user_sql.h"
#include "tables/publish/publish.h"

namespace podium::models {

Result<step::Work> PlanView(const step::Context& context, const project::ModelSpec& view) {
  const step::Views views = PODIUM_TRY(step::PublishedViews(context.project, context.lake));
  const auto published = views.find(view.table.name);
  if (published == views.end()) return step::Work{step::Action::kCreate, "it is new"};
  if (published->second == view.query.text) return step::Work();
  return step::Work{step::Action::kUpdate, "its definition changed"};
}

Result<void> RefreshView(const step::Context& context, const project::ModelSpec& view,
                         step::Outcome& outcome) {
  outcome.work = PODIUM_TRY(PlanView(context, view));
  if (outcome.work.action != step::Action::kNone) {
    // The check before the run lets SQL pass whose inputs may still gain columns.
    PODIUM_TRY(step::Expose(context.project, context.lake, view.inputs, step::Rows::kNone));
    PODIUM_TRY(step::ExposeOutsideTables(context.project.settings, context.lake, view.query.text));
    PODIUM_TRY(step::BindQuery(context.engine(), view.query));
  }
  PODIUM_TRY(step::PublishView(context, view));
  // If it was a table, other engines must not go on reading its old rows.
  PODIUM_TRY(formats::Withdraw(context.lake, view.table.name));
  return context.lake.Drop(view.table.name);
}

}  // namespace podium::models
