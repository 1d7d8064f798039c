#include "operations/run/validate_rankings.h"

#include <algorithm>

#include "base/text.h"
#include "operations/run/validate.h"
#include "project/ranking_sql.h"
#include "project/sql_rules.h"
#include "stages/features/score_inputs.h"
#include "stages/learning/trees/input_plan.h"
#include "stages/step/user_sql.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

using Members = std::vector<sql::Column>;

const project::FeatureSpec& GroupNamed(const project::Project& project, const std::string& name) {
  return *std::ranges::find(project.features, name, &project::FeatureSpec::name);
}

Result<void> BindLearn(sql::Engine& engine, const project::LearnSpec& learn,
                       const Members& events) {
  for (const project::ColumnRef* name : {&learn.user, &learn.item}) {
    const sql::Column column = PODIUM_TRY(step::BindColumn(*name, learn.from, events));
    if (column.type.children.empty()) continue;
    return project::Invalid(
        name->place, Format("`{}` is {}, not a single value", column.name, column.type.ToSql()),
        "name a column that holds one id");
  }
  if (!learn.weight) return {};
  const sql::Type type = PODIUM_TRY(step::BindExpression(engine, *learn.weight, events));
  if (sql::IsNumber(type.kind) || type.kind == sql::Kind::kBoolean) return {};
  return project::Invalid(learn.weight->place, Format("`weight` is {}, not a number", type.ToSql()),
                          "write it like `CASE event WHEN 'purchase' THEN 5 ELSE 1 END`");
}

/// The structs that the ranking's SQL sees. Nothing if the columns of a group are not known yet.
std::optional<Members> SidesOf(const project::Project& project, const project::RankingSpec& spec,
                               const ColumnsByTable& known) {
  bool is_known = true;
  const auto members_of = [&](const std::string& group, bool only_id) {
    const auto table = known.find(GroupNamed(project, group).table.name);
    is_known &= table != known.end();
    if (!is_known) return Members();
    const Members& columns = table->second;
    return features::ScoreMembers(
        columns.front(), only_id ? Members() : Members(columns.begin() + 1, columns.end() - 1));
  };
  Members user = spec.learn ? members_of(spec.learn->history, true) : Members();
  if (!is_known) return std::nullopt;
  if (!spec.user.empty()) user = members_of(spec.user, false);
  const Members item =
      spec.item.empty()
          ? features::ScoreMembers(
                *sql::FindColumn(known.at(spec.learn->from), spec.learn->item.name), {})
          : members_of(spec.item, false);
  Members sides = features::ScoreInputs(user, item);
  for (const auto& [name, group] : spec.with)
    sides.push_back(features::SideOf(name, members_of(group, false)));
  return is_known ? std::optional(sides) : std::nullopt;
}

Result<void> BindCandidateQuery(const step::Context& context, const project::Sql& query,
                                const ColumnsByTable& known) {
  sql::Engine& engine = context.engine();
  project::Check check{.sql = query};
  for (const auto& [name, place] : PODIUM_TRY(project::AnalyzeCheck(engine, check))) {
    if (known.contains(name)) continue;
    if (context.project.FindSettings(name) != nullptr) return {};
    const bool is_foreign = !name.space.empty() && name.role() == TableRole::kForeign;
    const lake::TablePtr table = is_foreign ? PODIUM_TRY(context.lake.Find(name)) : nullptr;
    if (table == nullptr) {
      const std::string written = name.space.empty() ? name.name : name.ToString();
      const std::string nearest =
          DidYouMean(written, project::NamesOf(context.project.graph, &project::Node::name));
      return project::Invalid(
          place, Format("unknown table `{}`", written),
          nearest.empty() ? "name a table of the project, with its layer" : nearest);
    }
    PODIUM_TRY(lake::DefineView(engine, name, sql::EmptyRelation(table->columns())));
  }
  const Members columns = PODIUM_TRY(step::BindQuery(engine, query));
  if (columns.size() == 1 && columns[0].type.children.empty()) return {};
  return project::Invalid(query.place, "a SELECT under `from` must give one column, of item ids",
                          "write it like `SELECT item_id FROM gold.picks ORDER BY place`");
}

Result<void> ValidateRanking(const step::Context& context, const project::RankingSpec& spec,
                             const ColumnsByTable& known) {
  sql::Engine& engine = context.engine();
  for (const project::CandidateSpec& source : spec.candidates) {
    if (source.kind == project::CandidateSpec::Kind::kQuery)
      PODIUM_TRY(BindCandidateQuery(context, source.sql, known));
  }
  const std::optional<Members> sides = SidesOf(context.project, spec, known);
  if (!sides) return {};
  PODIUM_TRY(RefuseTextOrder(engine, context.project, spec));
  const auto fields = PODIUM_TRY(features::BindRanking(engine, spec, *sides));
  const Members columns = features::AllColumns(*sides, fields, spec.HasModel());
  std::vector<learning::Input> inputs = learning::LearnedInputs(spec);
  for (const auto& planned : PODIUM_TRY(learning::PlanInputs(engine, spec, columns)))
    inputs.push_back(planned.input);
  if (spec.model) PODIUM_TRY(learning::OpenOwnTrees(spec, inputs));
  return {};
}

/// Those of the first variant that learns, or else of the first variant's items.
lake::TableName GoalEventsOf(const project::Project& project, const project::ExperimentSpec& spec) {
  const auto ranking_of = [&](const project::ExperimentSpec::Variant& variant) {
    return std::ranges::find(project.rankings, variant.ranking, &project::RankingSpec::name);
  };
  for (const project::ExperimentSpec::Variant& variant : spec.variants) {
    if (const auto& learn = ranking_of(variant)->learn) return learn->from;
  }
  return GroupNamed(project, ranking_of(spec.variants.front())->item).from;
}

}  // namespace

Result<void> ValidateLearning(const step::Context& context, const project::FeatureSpec& history,
                              const ColumnsByTable& known) {
  for (const project::RankingSpec& ranking : context.project.rankings) {
    if (!ranking.learn || ranking.learn->history != history.name) continue;
    Result<void> bound = BindLearn(context.engine(), *ranking.learn, known.at(history.from));
    if (!bound) bound.error().message += ", in `learn`";
    return bound;
  }
  return {};
}

Result<void> ValidateRankings(const step::Context& context, const ColumnsByTable& known) {
  for (const project::RankingSpec& ranking : context.project.rankings)
    PODIUM_TRY(ValidateRanking(context, ranking, known));
  for (const project::ExperimentSpec& experiment : context.project.experiments) {
    const auto events = known.find(GoalEventsOf(context.project, experiment));
    if (!experiment.goal || events == known.end()) continue;
    const project::SilverSpec* table = context.project.FindSilver(events->first);
    if (table != nullptr && table->on_new_field == project::OnNewField::kAdd) continue;
    PODIUM_TRY(step::BindPredicate(context.engine(), *experiment.goal, events->second));
  }
  return {};
}

}  // namespace podium::operations
