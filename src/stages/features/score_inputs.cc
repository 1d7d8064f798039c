#include "stages/features/score_inputs.h"

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/value_text.h"
#include "project/yaml/source_text.h"
#include "stages/step/user_sql.h"

namespace podium::features {
namespace {

using sql::Column;
using sql::Kind;
using sql::Type;

Type InDoubles(Type type) {
  if (sql::IsNumber(type.kind)) return {Kind::kDouble};
  if (type.kind == Kind::kList && sql::IsIntOrLong(type.children[0].type.kind)) return type;
  for (size_t i = type.kind == Kind::kMap ? 1 : 0; i < type.children.size(); ++i) {
    type.children[i].type = InDoubles(type.children[i].type);
  }
  return type;
}

/// DuckDB would speak of a struct's keys.
Result<void> CheckNames(sql::Engine& engine, const project::Sql& sql,
                        const std::vector<Column>& inputs) {
  const auto facts = sql::AnalyzeExpression(engine, sql.text).value_or(sql::SqlFacts());
  for (const sql::Mention& mention : facts.columns) {
    const project::Place place = project::PlaceIn(sql, mention.offset);
    const Column* side = sql::FindColumn(inputs, mention.qualifier);
    if (side == nullptr && EqualsIgnoringCase(mention.qualifier, "user")) {
      return project::Invalid(place, "this ranking has no user", "add `user: GROUP` to it");
    }
    if (side == nullptr || sql::FindColumn(side->type.children, mention.name) != nullptr) continue;
    const std::vector<std::string> names = sql::NamesOf(side->type.children);
    const std::string nearest = DidYouMean(mention.name, names);
    return project::Invalid(place, Format("`{}` has no feature `{}`", side->name, mention.name),
                            nearest.empty() ? "it has " + Join(names, ", ") : nearest);
  }
  return {};
}

Result<void> BindNumber(sql::Engine& engine, std::string_view key, const project::Sql& sql,
                        const std::vector<Column>& inputs) {
  PODIUM_TRY(CheckNames(engine, sql, inputs));
  const Type type = PODIUM_TRY(step::BindExpression(engine, sql, inputs));
  if (sql::IsNumber(type.kind)) return {};
  return project::Invalid(sql.place, Format("`{}` is {}, not a number", key, type.ToSql()),
                          "convert it, as in `(item.category = 'shoes')::INT`");
}

}  // namespace

std::vector<Column> ScoreMembers(const Column& entity, const std::vector<Column>& values) {
  std::vector<Column> members = {{"id", sql::IsIntOrLong(entity.type.kind) ? entity.type : Type()}};
  for (const Column& value : values) {
    members.push_back(
        {EqualsIgnoringCase(value.name, "id") ? "_id" : value.name, InDoubles(value.type)});
  }
  return members;
}

std::vector<Column> ScoreInputs(std::vector<Column> user, std::vector<Column> item) {
  std::vector<Column> inputs = {{"item", {.kind = Kind::kStruct, .children = std::move(item)}}};
  if (!user.empty())
    inputs.push_back({"user", {.kind = Kind::kStruct, .children = std::move(user)}});
  return inputs;
}

Result<void> BindRanking(sql::Engine& engine, const project::RankingSpec& spec,
                         const std::vector<Column>& inputs) {
  PODIUM_TRY(BindNumber(engine, "score", spec.score, inputs));
  for (const project::CandidateSpec& candidates : spec.candidates)
    PODIUM_TRY(BindNumber(engine, "top", candidates.sql, inputs));
  if (!spec.filter) return {};
  PODIUM_TRY(CheckNames(engine, *spec.filter, inputs));
  return step::BindPredicate(engine, *spec.filter, inputs);
}

}  // namespace podium::features
