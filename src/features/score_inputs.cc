#include "features/score_inputs.h"

#include "base/text.h"
#include "engine/sql_analysis.h"
#include "engine/value_text.h"
#include "project/source_text.h"
#include "stage/user_sql.h"

namespace podium::features {
namespace {

using engine::Column;
using engine::Kind;
using engine::Type;

Type InDoubles(Type type) {
  if (engine::IsNumber(type.kind)) return {Kind::kDouble};
  if (type.kind == Kind::kList && engine::IsIntOrLong(type.children[0].type.kind)) return type;
  for (size_t i = type.kind == Kind::kMap ? 1 : 0; i < type.children.size(); ++i) {
    type.children[i].type = InDoubles(type.children[i].type);
  }
  return type;
}

/// DuckDB would speak of a struct's keys.
Result<void> CheckNames(engine::Engine& engine, const project::Sql& sql,
                        const std::vector<Column>& inputs) {
  const auto facts = engine::AnalyzeExpression(engine, sql.text).value_or(engine::SqlFacts());
  for (const engine::Mention& mention : facts.columns) {
    const project::Place place = project::PlaceIn(sql, mention.offset);
    const Column* side = engine::FindColumn(inputs, mention.qualifier);
    if (side == nullptr && EqualsIgnoringCase(mention.qualifier, "user")) {
      return stage::ProjectError(place, "this ranking has no user", "add `user: GROUP` to it");
    }
    if (side == nullptr || engine::FindColumn(side->type.children, mention.name) != nullptr)
      continue;
    const std::vector<std::string> names = engine::NamesOf(side->type.children);
    const std::string nearest = DidYouMean(mention.name, names);
    return stage::ProjectError(place, Format("`{}` has no feature `{}`", side->name, mention.name),
                               nearest.empty() ? "it has " + Join(names, ", ") : nearest);
  }
  return {};
}

Result<void> BindNumber(engine::Engine& engine, std::string_view key, const project::Sql& sql,
                        const std::vector<Column>& inputs) {
  PODIUM_TRY(CheckNames(engine, sql, inputs));
  const Type type = PODIUM_TRY(stage::BindExpression(engine, sql, inputs));
  if (engine::IsNumber(type.kind)) return {};
  return stage::ProjectError(sql.place, Format("`{}` is {}, not a number", key, type.ToSql()),
                             "convert it, as in `(item.category = 'shoes')::INT`");
}

}  // namespace

std::vector<Column> ScoreMembers(const Column& entity, const std::vector<Column>& values) {
  std::vector<Column> members = {
      {"id", engine::IsIntOrLong(entity.type.kind) ? entity.type : Type()}};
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

Result<void> BindRanking(engine::Engine& engine, const project::RankingSpec& spec,
                         const std::vector<Column>& inputs) {
  PODIUM_TRY(BindNumber(engine, "score", spec.score, inputs));
  for (const project::CandidateSpec& candidates : spec.candidates)
    PODIUM_TRY(BindNumber(engine, "top", candidates.top, inputs));
  if (!spec.filter) return {};
  PODIUM_TRY(CheckNames(engine, *spec.filter, inputs));
  return stage::BindPredicate(engine, *spec.filter, inputs);
}

}  // namespace podium::features
