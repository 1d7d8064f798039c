#include "pipeline/text_order.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "engine/expression_tree.h"
#include "stage/copied_types.h"
#include "stage/user_sql.h"

namespace podium::pipeline {
namespace {

using engine::ExpressionTree;

constexpr auto kOrderings = std::to_array<std::string_view>(
    {"COMPARE_LESSTHAN", "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHAN",
     "COMPARE_GREATERTHANOREQUALTO", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN", "greatest", "least",
     "list_sort", "list_reverse_sort", "list_min", "list_max"});

/// Gives its operand, or one of them, as it is.
constexpr auto kPassages = std::to_array<std::string_view>(
    {"OPERATOR_COALESCE", "ifnull", "nullif", "CASE_EXPR", "list_value"});

struct Copies {
  lake::DeclaredTypes types;
  std::string prefix;  ///< What precedes a column's name in the expression.
};

/// The first of the copies that `tree` puts in order; empty if there is none.
std::string FindOrdered(const ExpressionTree& tree, const Copies& copies, bool is_ordered) {
  if (tree.form == ExpressionTree::Form::kColumn) {
    const bool is_wrong = is_ordered && tree.text.starts_with(copies.prefix) &&
                          !copies.types.SortsAsStored(tree.text.substr(copies.prefix.size()));
    return is_wrong ? tree.text : "";
  }
  const bool orders = std::ranges::contains(kOrderings, tree.text) ||
                      (is_ordered && std::ranges::contains(kPassages, tree.text));
  for (const ExpressionTree& operand : tree.operands) {
    if (std::string found = FindOrdered(operand, copies, orders); !found.empty()) return found;
  }
  return "";
}

Result<void> Refuse(engine::Engine& engine, const std::optional<project::Sql>& sql,
                    const Copies& copies, bool is_ordered = false) {
  if (!sql || copies.types.ToJson().empty()) return {};
  const std::optional<ExpressionTree> tree = engine::ParseExpression(engine, sql->text);
  const std::string column = tree ? FindOrdered(*tree, copies, is_ordered) : "";
  if (column.empty()) return {};
  return stage::ProjectError(
      sql->place, Format("`{}` is text here, which has another order than its own type", column),
      "give its model a number to compare instead, such as `epoch(span)` or `enum_code(tier)`");
}

}  // namespace

Result<void> RefuseTextOrder(engine::Engine& engine, const project::Project& project,
                             const project::FeatureSpec& group) {
  using project::Aggregate;
  const Copies copies{PODIUM_TRY(stage::CopiedTypes(engine, project, group.from))};
  for (const project::FeatureValue& value : group.values) {
    if (value.aggregate == Aggregate::kSql) continue;
    const bool is_extreme =
        value.aggregate == Aggregate::kMin || value.aggregate == Aggregate::kMax;
    PODIUM_TRY(Refuse(engine, value.argument, copies, is_extreme));
    PODIUM_TRY(Refuse(engine, value.where, copies));
    PODIUM_TRY(Refuse(engine, value.by, copies));
  }
  return {};
}

Result<void> RefuseTextOrder(engine::Engine& engine, const project::Project& project,
                             const project::RankingSpec& ranking) {
  for (const auto& [prefix, name] : {std::pair("user.", ranking.user), {"item.", ranking.item}}) {
    const auto group = std::ranges::find(project.features, name, &project::FeatureSpec::name);
    if (group == project.features.end()) continue;
    const Copies copies{PODIUM_TRY(stage::CopiedTypes(engine, project, group->table.name)), prefix};
    PODIUM_TRY(Refuse(engine, ranking.score, copies));
    PODIUM_TRY(Refuse(engine, ranking.filter, copies));
  }
  return {};
}

}  // namespace podium::pipeline
