#include "stages/models/model.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "stages/models/incremental.h"
#include "stages/models/view.h"
#include "stages/step/checkpoint.h"
#include "stages/step/inputs.h"
#include "stages/step/outside_tables.h"
#include "stages/step/publish.h"
#include "stages/step/published_views.h"
#include "stages/step/retention.h"
#include "stages/step/user_sql.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/types/types.h"
#include "tables/lake/views.h"

namespace podium::models {
namespace {

using project::ModelSpec;
using step::Action;

/// Raise it when an earlier release may have made other rows of the same SQL: lakes then rebuild.
constexpr const char* kRulesVersion = "2";

struct Backlog {
  step::Work work;
  step::Checkpoint goal;                 ///< What to record once the work is done.
  std::optional<lake::Changes> changes;  ///< Of `incremental.from`, for an update.
  std::optional<std::string> why_not_incremental;
};

/// A model's columns, as they are stored and as its SELECT gives them.
struct Schema {
  std::vector<sql::Column> stored;
  lake::DeclaredTypes types;
};

std::string Listed(const std::vector<lake::TableName>& tables) {
  return JoinEach(tables, " and ", [](const lake::TableName& table) { return table.ToString(); });
}

Result<step::Checkpoint> Goal(const step::Context& context, const ModelSpec& model) {
  step::Checkpoint goal{.definition = DefinitionHash(model),
                        .clock = step::ClockAsReadBy(context, model),
                        .rules = kRulesVersion};
  for (const lake::TableName& input : model.inputs) {
    goal.versions[input] = PODIUM_TRY(step::VersionOf(context, input));
  }
  const std::string types = PODIUM_TRY(step::DeclaredTypesOf(context, model.inputs));
  if (!types.empty()) goal.input_types = HashHex(types);
  goal.outside_tables = PODIUM_TRY(
      step::VersionOfOutsideTables(context.project.settings, context.lake, model.query.text));
  return goal;
}

/// It takes `incremental` at its word.
Result<Backlog> CompareWithGoal(const step::Context& context, const ModelSpec& model,
                                const std::vector<lake::TableName>& changing) {
  const step::Checkpoint goal = PODIUM_TRY(Goal(context, model));
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(model.table.name));
  Backlog backlog{PODIUM_TRY(step::WorkFromScratch(context, table.get(), goal)), goal};
  if (backlog.work.FromScratch()) return backlog;

  const step::Checkpoint done = step::Checkpoint::Of(table.get());
  std::vector<lake::TableName> changed = model.inputs;
  std::erase_if(changed, [&](const lake::TableName& input) {
    return done.VersionOf(input) == goal.VersionOf(input) &&
           !std::ranges::contains(changing, input);
  });
  if (!changed.empty()) {
    backlog.work = {Action::kRebuild,
                    changing.empty() ? Listed(changed) + " changed" : WillChange(changed)};
  } else if (done.rules != goal.rules) {
    backlog.work = {Action::kRebuild, "an earlier release built it", true};
  } else if (done.input_types != goal.input_types) {
    backlog.work = {Action::kRebuild, "an input's types changed"};
  }
  if (model.incremental && changed == std::vector{model.incremental->from} &&
      done.rules == goal.rules && done.input_types == goal.input_types) {
    const lake::TablePtr source = PODIUM_TRY(context.lake.Get(changed[0]));
    backlog.changes = PODIUM_TRY(lake::ChangesSince(*source, done.VersionOf(changed[0])));
    if (backlog.changes) backlog.work.action = Action::kUpdate;
  }
  return backlog;
}

Result<Backlog> FindBacklog(const step::Context& context, const ModelSpec& model,
                            const std::vector<lake::TableName>& changing = {}) {
  Backlog backlog = PODIUM_TRY(CompareWithGoal(context, model, changing));
  if (!model.incremental || backlog.work.action == Action::kNone) return backlog;
  backlog.why_not_incremental = PODIUM_TRY(WhyNotIncremental(context, model));
  if (backlog.why_not_incremental && backlog.changes) {
    backlog.changes.reset();
    backlog.work.action = Action::kRebuild;
    backlog.work.reason += ", and " + *backlog.why_not_incremental;
  }
  return backlog;
}

lake::Layout LayoutOf(const ModelSpec& model, const std::vector<sql::Column>& columns) {
  lake::Layout layout = step::LayoutFor(model.table, columns, "");
  for (const auto& described : model.column_descriptions) {
    if (const auto* found = sql::FindColumn(columns, described.column.name)) {
      layout.column_descriptions[found->name] = described.text;
      layout.renamed_from[found->name] = described.renamed_from;
    }
  }
  return layout;
}

Result<Schema> BindSchema(const step::Context& context, const ModelSpec& model) {
  sql::Engine& engine = context.engine();
  PODIUM_TRY(
      Within(model.query.place.file,
             step::ExposeOutsideTables(context.project.settings, context.lake, model.query.text)));
  const std::vector<sql::Column> columns = PODIUM_TRY(step::BindQuery(engine, model.query));
  for (const sql::Column& column : columns) {
    const bool is_reserved = EqualsIgnoringCase(column.name, lake::kPosition);
    if (!is_reserved && sql::FindColumn(columns, column.name) == &column) continue;
    return project::Invalid(
        model.query.place,
        Format("the column name `{}` is {}", column.name, is_reserved ? "reserved" : "used twice"),
        "rename the column with AS, or leave it out with EXCLUDE");
  }
  const sql::Relation rows = sql::EncloseQuery(model.query.text);
  const Result<lake::DeclaredTypes> types = lake::DeclaredTypes::Of(engine, rows);
  // A view may have types that no table could store.
  if (!types && model.view) return Schema{lake::AsStored(columns)};
  if (!types) {
    return project::Invalid(model.query.place, types.error().message, types.error().hint);
  }
  const sql::Relation encoded = types->Encode(rows, columns);
  return Schema{
      lake::AsStored(encoded == rows ? columns : PODIUM_TRY(engine.Describe(encoded.SelectAll()))),
      *types};
}

Result<void> BindSettings(const step::Context& context, const ModelSpec& model,
                          const std::vector<sql::Column>& columns) {
  const lake::TableName& name = model.table.name;
  for (const project::ColumnRef& column : model.key)
    PODIUM_TRY(step::BindColumn(column, name, columns));
  for (const auto& described : model.column_descriptions) {
    PODIUM_TRY(step::BindColumn(described.column, name, columns));
  }
  if (model.incremental) PODIUM_TRY(BindIncremental(context, model, columns));
  PODIUM_TRY(step::BindRetention(model.table, columns));
  return step::BindSettings(model.table, columns);
}

Result<void> StageRows(const step::Context& context, const ModelSpec& model, const Schema& schema,
                       const Backlog& backlog, lake::TableWriter& table, step::Outcome& outcome) {
  PODIUM_TRY(step::Expose(context.project, context.lake, model.inputs));
  sql::Relation rows = PODIUM_TRY(step::RowsOf(context.engine(), model));
  // Other engines have none of the types that need a guard, and their casts fail on overflow.
  if (!context.engine().executor().Distributes(rows.SelectAll()))
    rows = schema.types.Guard(rows, schema.stored);
  rows = schema.types.Encode(rows, schema.stored);
  if (backlog.changes) {
    return RecomputeChanges(context, model, rows, *backlog.changes, table, outcome);
  }
  outcome.rows.written = PODIUM_TRY(table.Append(rows.SelectAll()));
  return {};
}

Result<void> Build(const step::Context& context, const ModelSpec& model, const Backlog& backlog,
                   step::Outcome& outcome) {
  if (backlog.why_not_incremental) {
    outcome.notes.push_back("its `incremental` is ignored, and each change rebuilds it, because " +
                            *backlog.why_not_incremental);
  }
  PODIUM_TRY(step::Expose(context.project, context.lake, model.inputs, step::Rows::kNone));
  const Schema schema = PODIUM_TRY(BindSchema(context, model));
  PODIUM_TRY(BindSettings(context, model, schema.stored));
  lake::Layout layout = LayoutOf(model, schema.stored);
  layout.properties[lake::kDeclaredTypesProperty] = schema.types.ToJson();
  const auto table = PODIUM_TRY(
      context.lake.Begin(model.table.name, layout,
                         backlog.changes ? lake::WriteMode::kAmend : lake::WriteMode::kReplace));
  context.meter.Phase(0, 0.95);
  const Result<void> staged = StageRows(context, model, schema, backlog, *table, outcome);
  if (!staged)
    return staged.error().code == Code::kSql ? Within(model.query.place.file, staged) : staged;
  context.meter.Phase(0.95, 0.95);
  table->SetProgress(backlog.goal.ToProgress());
  return step::Publish(context, model.table, *table, {}, outcome);
}

Result<void> RefreshTable(const step::Context& context, const ModelSpec& model,
                          step::Outcome& outcome) {
  const Backlog backlog = PODIUM_TRY(FindBacklog(context, model));
  outcome.work = backlog.work;
  if (backlog.work.action != Action::kNone) return Build(context, model, backlog, outcome);
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(model.table.name));
  return step::Reconfirm(context, model.table, LayoutOf(model, table->columns()), outcome);
}

}  // namespace

Result<std::vector<sql::Column>> Bind(const step::Context& context, const ModelSpec& model) {
  const Schema schema = PODIUM_TRY(BindSchema(context, model));
  PODIUM_TRY(BindSettings(context, model, schema.stored));
  PODIUM_TRY(lake::DefineView(
      context.engine(), model.table.name,
      model.view ? sql::EncloseQuery(model.query.text)
                 : schema.types.Restore(sql::EmptyRelation(schema.stored), schema.stored)));
  return schema.stored;
}

std::string DefinitionHash(const ModelSpec& model) {
  std::string definition = step::DefinitionOf(model);
  if (const auto& incremental = model.incremental) {
    definition += Format(" by {} from {}", incremental->by.name, incremental->from.ToString());
  }
  return HashHex(definition);
}

std::string WillChange(const std::vector<lake::TableName>& changing) {
  return Listed(changing) + " will change";
}

Result<step::Work> PlanRefresh(const step::Context& context, const ModelSpec& model,
                               const std::vector<lake::TableName>& changing) {
  if (!model.view) return PODIUM_TRY(FindBacklog(context, model, changing)).work;
  step::Work work = PODIUM_TRY(PlanView(context, model));
  if (work.action != Action::kNone || changing.empty()) return work;
  return step::Work{Action::kUpdate, WillChange(changing)};
}

Result<void> Refresh(const step::Context& context, const ModelSpec& model, step::Outcome& outcome) {
  if (model.table.name.role() == TableRole::kSilver) {
    // Left from when it was declared by its columns, if it was.
    for (const lake::TableName& companion : step::SilverCompanions(model.table.name)) {
      PODIUM_TRY(context.lake.Drop(companion));
    }
  }
  if (model.view) return RefreshView(context, model, outcome);
  Result<void> refreshed = RefreshTable(context, model, outcome);
  // A view of this name would go on showing the rows that a check has just refused.
  if (refreshed || refreshed.error().code == Code::kCheckFailed) {
    PODIUM_TRY(step::WithdrawView(context, model.table.name));
  }
  return refreshed;
}

}  // namespace podium::models
