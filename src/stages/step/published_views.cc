#include "stages/step/published_views.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/lake/time_travel.h"

namespace podium::step {
namespace {

lake::TableName RecordName() { return lake::TableName::Of(TableRole::kMeta, "views"); }

Views ViewsIn(const lake::Table& record) {
  Views views;
  for (const auto& [name, sql] : record.progress().value_or(lake::Progress())) {
    views[lake::TableName::Parse(name)] = sql;
  }
  return views;
}

/// Those too that a table hides.
Result<Views> RecordedViews(const project::Project& project, lake::Lake& lake) {
  if (const lake::TablePtr record = PODIUM_TRY(lake.Find(RecordName()))) return ViewsIn(*record);
  Views views;
  if (!PODIUM_TRY(AwaitsViews(lake))) return views;
  for (const project::ModelSpec& model : project.models) {
    if (model.view || model.is_checked_view) views[model.table.name] = model.query.text;
  }
  return views;
}

Result<void> Record(lake::Lake& lake, const Views& views) {
  const sql::EmbeddedScope embedded(lake.engine());
  const auto record = PODIUM_TRY(
      lake.Begin(RecordName(), {.columns = {{"name", {}}}, .description = "The published views"},
                 lake::WriteMode::kReplace));
  lake::Progress progress;
  for (const auto& [name, sql] : views) progress[name.ToString()] = sql;
  const std::vector<std::string> names = project::NamesOf(views, &Views::value_type::first);
  PODIUM_TRY(record->Append(
      PODIUM_SQL("SELECT unnest([{names}]::VARCHAR[]) AS name", sql::QuoteTexts(names))));
  record->SetProgress(std::move(progress));
  return lake.Commit({record.get()});
}

/// The first write to a lake that `AwaitsViews` also records the views that it has.
Result<void> Amend(const Context& context, const std::function<void(Views&)>& change) {
  // Models that run side by side all write this one record.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Views before = PODIUM_TRY(RecordedViews(context.project, context.lake));
  Views after = before;
  change(after);
  if (after == before && !PODIUM_TRY(AwaitsViews(context.lake))) return {};
  return Record(context.lake, after);
}

}  // namespace

Result<bool> AwaitsViews(lake::Lake& lake) {
  if (PODIUM_TRY(lake.Find(RecordName())) != nullptr) return false;
  // A run log that cannot be opened must not stop models or queries.
  const lake::TablePtr runs = lake.Find(RunLogName()).value_or(nullptr);
  return runs != nullptr && runs->progress() && !runs->progress()->contains(kPublishesViewsKey);
}

Result<Views> PublishedViews(const project::Project& project, lake::Lake& lake,
                             std::optional<Micros> at) {
  Views views = PODIUM_TRY(RecordedViews(project, lake));
  if (const lake::TablePtr record = PODIUM_TRY(lake.Find(RecordName())); record && at) {
    const iceberg::Snapshot* oldest = nullptr;
    for (const iceberg::Snapshot* snapshot : record->metadata().Ancestry()) {
      oldest = snapshot;
      for (const auto& [name, sql] : ViewsIn(*lake::AtSnapshot(*record, snapshot))) {
        views[name] = sql;
      }
      if (snapshot->timestamp_ms <= FloorDiv(*at, 1000)) break;
    }
    // An earlier text may have expired.
    if (oldest != nullptr && oldest->parent_id) PODIUM_TRY(lake::SnapshotAt(*record, *at));
  }
  for (const lake::TableName& table : lake.List()) views.erase(table);
  return views;
}

Result<std::vector<lake::TableName>> InputsOfView(sql::Engine& engine, const std::string& sql) {
  const auto facts = sql::AnalyzeQuery(engine, sql);
  if (!facts) return Fail(Code::kCorrupt, "a published view does not parse", "run `podium run`");
  std::vector<lake::TableName> inputs;
  for (const sql::Mention& table : facts->tables) {
    lake::TableName name{ToLower(table.qualifier), ToLower(table.name)};
    if (!std::ranges::contains(inputs, name)) inputs.push_back(std::move(name));
  }
  return inputs;
}

Result<void> PublishView(const Context& context, const project::ModelSpec& view) {
  return Amend(context, [&](Views& views) { views[view.table.name] = view.query.text; });
}

Result<void> WithdrawView(const Context& context, const lake::TableName& name) {
  return Amend(context, [&](Views& views) { views.erase(name); });
}

Result<void> WithdrawDeletedViews(const Context& context) {
  return Amend(context, [&](Views& views) {
    std::erase_if(
        views, [&](const auto& view) { return context.project.FindModel(view.first) == nullptr; });
  });
}

}  // namespace podium::step
