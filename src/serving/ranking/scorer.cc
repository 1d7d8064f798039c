#include "serving/ranking/scorer.h"

#include "base/text.h"
#include "serving/ranking/member.h"
#include "serving/ranking/sql_scorer.h"
#include "stages/step/user_sql.h"

namespace podium::serving {
namespace {

/// The type that gold has, if `tree` is just one of a group's values.
std::optional<sql::Type> StoredTypeOf(const sql::ExpressionTree& tree, const Inputs& inputs) {
  const std::vector<std::string> path = Split(tree.text, ".");
  if (tree.form != sql::ExpressionTree::Form::kColumn || path.size() != 2) return std::nullopt;
  const auto place = MemberPlace::Find(inputs.Columns(), path[0], path[1]);
  using Side = MemberPlace::Side;
  if (!place || place->side == Side::kContext || place->index == 0) return std::nullopt;
  const Group& group = place->side == Side::kItem   ? *inputs.items
                       : place->side == Side::kUser ? *inputs.users
                                                    : *inputs.with[place->group].group;
  return group.shape().values[place->index - 1].type;
}

}  // namespace

Result<std::shared_ptr<RankingSql>> RankingSql::Open(const project::RankingSpec& spec,
                                                     Inputs inputs) {
  std::unique_ptr<sql::Engine> engine = PODIUM_TRY(sql::OpenSandbox());
  PODIUM_TRY(inputs.Bind(*engine, spec));
  return std::make_shared<RankingSql>(spec.name, std::move(inputs), std::move(engine));
}

std::unique_ptr<Scorer> RankingSql::MakeScorer(const project::Sql& sql) {
  return MakeSqlScorer(sandbox_, sql.text, inputs_.Columns());
}

Result<std::unique_ptr<Selector>> RankingSql::MakeSelector(const project::Sql& sql) {
  const std::vector<sql::Column> columns = inputs_.Columns();
  std::unique_lock lock(sandbox_.mutex);
  sql::Engine& engine = *sandbox_.engine;
  sql::Type type = PODIUM_TRY(step::BindExpression(engine, sql, columns));
  if (type.kind == sql::Kind::kDecimal) type = {sql::Kind::kDouble};
  if (!type.IsReadable()) {
    const project::Sql nearest{"NULL::" + type.ToSql(), sql.place};
    type = PODIUM_TRY(step::BindExpression(engine, nearest, columns));
  }
  if (const auto tree = sql::ParseExpression(engine, sql.text))
    type = StoredTypeOf(*tree, inputs_).value_or(type);
  lock.unlock();
  return MakeSqlSelector(sandbox_, sql.text, std::move(type), columns);
}

Result<std::vector<learning::PlannedInput>> RankingSql::PlanInputs(
    const project::RankingSpec& spec) {
  const std::scoped_lock lock(sandbox_.mutex);
  return learning::PlanInputs(*sandbox_.engine, spec, inputs_.Columns());
}

}  // namespace podium::serving
