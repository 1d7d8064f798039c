#include "serving/training/group_records.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/features/online_table.h"
#include "stages/features/workspace.h"

namespace podium::serving {

Result<GroupRecords> PublishedRecords(const step::Context& context, const std::string& group) {
  const project::FeatureSpec* spec = PODIUM_TRY(FindGroup(context.project, group));
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(features::OnlineTableOf(*spec)));
  if (table == nullptr || !table->progress()) {
    return Fail(Code::kNotFound, Format("the feature group `{}` has not been published yet", group),
                "run `podium run` first");
  }
  features::Shape shape = PODIUM_TRY(
      Within(table->name().ToString(), features::ParseShape(features::StoredShape(*table))));
  sql::Engine& engine = context.engine();
  const auto select = [table, &engine](const sql::Relation& entities) -> Result<sql::TempTable> {
    const sql::Relation rows =
        features::Where(PODIUM_TRY(table->Scan()), features::IsIn("entity", "_entity", entities));
    return sql::TempTable::Create(engine, "records",
                                  PODIUM_SQL("SELECT entity, record FROM {rows}", rows));
  };
  return GroupRecords{std::move(shape), select};
}

Result<const project::FeatureSpec*> FindGroup(const project::Project& project,
                                              const std::string& name) {
  const auto found = std::ranges::find(project.features, name, &project::FeatureSpec::name);
  if (found != project.features.end()) return &*found;
  return Fail(Code::kNotFound, Format("there is no feature group `{}`", name));
}

Result<const project::RankingSpec*> FindRanking(const project::Project& project,
                                                const std::string& name) {
  const auto found = std::ranges::find(project.rankings, name, &project::RankingSpec::name);
  if (found != project.rankings.end()) return &*found;
  const std::vector<std::string> names(
      std::from_range, project.rankings | std::views::transform(&project::RankingSpec::name));
  std::string hint = DidYouMean(name, names);
  if (hint.empty()) {
    hint = names.empty() ? "declare one under `ranking` in podium.yaml"
                         : "the rankings are " + Join(names, ", ");
  }
  return Fail(Code::kUsage, Format("there is no ranking `{}`", name), hint);
}

}  // namespace podium::serving
