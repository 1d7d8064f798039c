#include "gold/view.h"

#include "formats/publish.h"
#include "stage/inputs.h"
#include "stage/outside_tables.h"
#include "stage/published_views.h"
#include "stage/user_sql.h"

namespace podium::gold {

Result<stage::Work> PlanView(const stage::Context& context, const project::ModelSpec& view) {
  const stage::Views views = PODIUM_TRY(stage::PublishedViews(context.project, context.lake));
  const auto published = views.find(view.table.name);
  if (published == views.end()) return stage::Work{stage::Action::kCreate, "it is new"};
  if (published->second == view.query.text) return stage::Work();
  return stage::Work{stage::Action::kUpdate, "its definition changed"};
}

Result<void> RefreshView(const stage::Context& context, const project::ModelSpec& view,
                         stage::Outcome& outcome) {
  outcome.work = PODIUM_TRY(PlanView(context, view));
  if (outcome.work.action != stage::Action::kNone) {
    // The check before the run lets SQL pass whose inputs may still gain columns.
    PODIUM_TRY(stage::ExposeColumns(context.project, context.lake, view.inputs));
    PODIUM_TRY(stage::ExposeOutsideTables(context.project.settings, context.lake, view.query.text));
    PODIUM_TRY(stage::BindQuery(context.engine(), view.query));
  }
  PODIUM_TRY(stage::PublishView(context, view));
  // If it was a table, other engines must not go on reading its old rows.
  PODIUM_TRY(formats::Withdraw(context.lake, view.table.name));
  return context.lake.Drop(view.table.name);
}

}  // namespace podium::gold
