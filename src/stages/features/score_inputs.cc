#include "stages/features/score_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "project/ranking_sql.h"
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

Result<void> CheckMember(const Column& side, const std::string& member,
                         const project::Place& place) {
  if (sql::FindColumn(side.type.children, member) != nullptr) return {};
  const std::vector<std::string> names = sql::NamesOf(side.type.children);
  std::string hint = DidYouMean(member, names);
  if (hint.empty()) hint = "it has " + Join(names, ", ");
  if (names.size() == 1) hint = Format("add `{}: GROUP` to the ranking", side.name);
  return project::Invalid(place, Format("`{}` has no feature `{}`", side.name, member), hint);
}

/// DuckDB would speak of a struct's keys.
Result<void> CheckNames(const project::Sql& sql, const std::vector<Column>& inputs) {
  for (const project::Reference& reference : project::ReferencesIn(sql.text)) {
    if (reference.member.empty()) continue;
    const project::Place place = project::PlaceIn(sql, reference.offset);
    const Column* side = sql::FindColumn(inputs, reference.side);
    if (side == nullptr && reference.side == "user") {
      return project::Invalid(place, "this ranking has no user", "add `user: GROUP` to it");
    }
    if (side != nullptr && !side->type.children.empty())
      PODIUM_TRY(CheckMember(*side, reference.member, place));
  }
  return {};
}

bool IsVector(const Type& type) {
  const bool is_list = type.kind == Kind::kList || type.kind == Kind::kArray;
  return is_list && sql::IsNumber(type.children[0].type.kind);
}

/// An id, a list of them, or a map that has them as keys.
bool HoldsIds(const Type& type) {
  const Type& id = type.children.empty() ? type : type.children[0].type;
  return type.kind != Kind::kStruct && id.children.empty() && id.kind != Kind::kBoolean;
}

Result<void> BindKey(sql::Engine& engine, const project::KeyedSql& expression,
                     const std::vector<Column>& inputs) {
  const std::string_view key = expression.key;
  const project::Sql& sql = *expression.sql;
  PODIUM_TRY(CheckNames(sql, inputs));
  if (key == "filter") return step::BindPredicate(engine, sql, inputs);
  const Type type = PODIUM_TRY(step::BindExpression(engine, sql, inputs));
  const auto refuse = [&](std::string_view wanted, std::string hint) {
    const std::string subject = key == "inputs" ? Abbreviate(Trim(sql.text), 60) : std::string(key);
    return project::Invalid(sql.place, Format("`{}` is {}, not {}", subject, type.ToSql(), wanted),
                            std::move(hint));
  };
  if ((key == "score" || key == "top") && !sql::IsNumber(type.kind))
    return refuse("a number", "convert it, as in `(item.category = 'shoes')::INT`");
  if (key == "inputs" && !sql::IsNumber(type.kind) && type.kind != Kind::kBoolean &&
      type.kind != Kind::kVarchar) {
    return refuse("a number, a boolean or text", "convert it, as in `len(item.tags)`");
  }
  if (key == "from" && !HoldsIds(type))
    return refuse("an id or a list of ids", "write it like `from: user.saved_items`");
  if (key == "to" && !IsVector(type))
    return refuse("a list of numbers", "write it like `to: user.embedding`");
  return {};
}

Result<void> CheckVector(const project::ColumnRef& vector, const Column& item) {
  PODIUM_TRY(CheckMember(item, vector.name, vector.place));
  const Type& type = sql::FindColumn(item.type.children, vector.name)->type;
  if (IsVector(type)) return {};
  return project::Invalid(
      vector.place, Format("`item.{}` is {}, not a list of numbers", vector.name, type.ToSql()),
      "`nearest` needs an embedding, such as an attribute of type `list<float>`");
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

Column SideOf(std::string name, std::vector<Column> members) {
  return {std::move(name), {.kind = Kind::kStruct, .children = std::move(members)}};
}

std::vector<Column> ScoreInputs(std::vector<Column> user, std::vector<Column> item) {
  std::vector<Column> inputs = {SideOf("item", std::move(item))};
  if (!user.empty()) inputs.push_back(SideOf("user", std::move(user)));
  return inputs;
}

std::vector<Column> AllColumns(std::vector<Column> sides, const std::vector<ContextField>& context,
                               bool has_model) {
  std::vector<Column> fields(context.size());
  std::ranges::transform(context, fields.begin(), &ContextField::column);
  if (!fields.empty()) sides.push_back(SideOf("context", std::move(fields)));
  if (has_model) sides.push_back({"model", {Kind::kDouble}});
  return sides;
}

Result<std::vector<ContextField>> BindRanking(sql::Engine& engine, const project::RankingSpec& spec,
                                              const std::vector<Column>& sides) {
  std::vector<ContextField> context = PODIUM_TRY(InferContext(engine, spec, sides));
  const std::vector<Column> inputs = AllColumns(sides, context, spec.HasModel());
  for (const project::KeyedSql& expression : project::ExpressionsOf(spec))
    PODIUM_TRY(BindKey(engine, expression, inputs));
  for (const project::CandidateSpec& source : spec.candidates) {
    if (source.kind == project::CandidateSpec::Kind::kNearest)
      PODIUM_TRY(CheckVector(source.vector, sides[0]));
  }
  return context;
}

}  // namespace podium::features
