#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/run/validate.h"
#include "project/ranking_sql.h"
#include "stages/step/copied_types.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

using sql::ExpressionTree;

constexpr auto kOrderings = std::to_array<std::string_view>(
    {"COMPARE_LESSTHAN", "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHAN",
     "COMPARE_GREATERTHANOREQUALTO", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN", "greatest", "least",
     "list_sort", "list_reverse_sort", "list_min", "list_max"});

constexpr auto kEqualities = std::to_array<std::string_view>(
    {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN", "COMPARE_DISTINCT_FROM",
     "COMPARE_NOT_DISTINCT_FROM", "nullif", "~~", "!~~"});

/// Gives its operand, or one of them, as it is.
constexpr auto kPassThroughs = std::to_array<std::string_view>(
    {"OPERATOR_COALESCE", "ifnull", "nullif", "CASE_EXPR", "list_value", "ARRAY_EXTRACT",
     "ARRAY_SLICE", "list_extract", "safe_try"});

enum class Use { kOther, kEquality, kOrder };

/// Equal values of an enum have equal text.
bool IsEnum(const sql::Type& type) {
  return type.kind == sql::Kind::kList ? IsEnum(type.children[0].type)
                                       : type.kind == sql::Kind::kEnum;
}

struct Copies {
  lake::DeclaredTypes types;
  std::vector<sql::Column> columns;  ///< With those types.
  std::string prefix;                ///< What precedes a column's name in the expression.

  /// `name` is dotted, and in lower case.
  [[nodiscard]] bool IsWrong(const std::string& name, Use use) const {
    if (use == Use::kOther || !name.starts_with(prefix)) return false;
    const sql::Column* column = sql::FindColumn(columns, name.substr(prefix.size()));
    if (column == nullptr || types.SortsAsStored(column->name)) return false;
    return use == Use::kOrder || !IsEnum(column->type);
  }
};

Result<Copies> CopiesIn(sql::Engine& engine, const project::Project& project,
                        const lake::TableName& table, std::string prefix) {
  std::vector<sql::Column> columns =
      PODIUM_TRY(engine.Describe(lake::QuoteTable(table).SelectAll()));
  lake::DeclaredTypes types =
      PODIUM_TRY(project.FindFeatures(table) != nullptr
                     ? lake::DeclaredTypes::Of(engine, lake::QuoteTable(table))
                     : step::CopiedTypes(engine, project, table, {}));
  return Copies{std::move(types), std::move(columns), std::move(prefix)};
}

/// The first of the copies that `tree` compares wrongly; empty if there is none.
std::string FindCompared(const ExpressionTree& tree, const Copies& copies, Use use) {
  if (tree.form == ExpressionTree::Form::kColumn) {
    return copies.IsWrong(tree.text, use) ? tree.text : "";
  }
  if (!std::ranges::contains(kPassThroughs, tree.text)) use = Use::kOther;
  if (std::ranges::contains(kEqualities, tree.text)) use = std::max(use, Use::kEquality);
  if (std::ranges::contains(kOrderings, tree.text)) use = Use::kOrder;
  for (const ExpressionTree& operand : tree.operands) {
    if (std::string found = FindCompared(operand, copies, use); !found.empty()) return found;
  }
  return "";
}

/// For an expression that has no tree, such as one with a lambda, and so may do anything.
std::string FindNamed(sql::Engine& engine, const std::string& sql, const Copies& copies) {
  const auto facts = sql::AnalyzeExpression(engine, sql);
  for (const sql::Mention& column : facts ? facts->columns : std::vector<sql::Mention>()) {
    std::string name = ToLower(
        column.qualifier.empty() ? column.name : Format("{}.{}", column.qualifier, column.name));
    if (copies.IsWrong(name, Use::kOrder)) return name;
  }
  return "";
}

std::unexpected<Error> ComparesText(const project::Place& place, const std::string& value) {
  return project::Invalid(
      place, Format("`{}` is text here, which has another order than its own type", value),
      "make it a number where it is computed, such as `epoch(span)` or `enum_code(tier)`");
}

Result<void> Refuse(sql::Engine& engine, const std::optional<project::Sql>& sql,
                    const Copies& copies, Use use = Use::kOther) {
  if (!sql || copies.types.ToJson().empty()) return {};
  const std::optional<ExpressionTree> tree = sql::ParseExpression(engine, sql->text);
  const std::string column =
      tree ? FindCompared(*tree, copies, use) : FindNamed(engine, sql->text, copies);
  if (column.empty()) return {};
  return ComparesText(sql->place, column);
}

/// An aggregate's argument is stored before it is compared.
Result<void> RefuseArgument(sql::Engine& engine, const std::optional<project::Sql>& argument,
                            const lake::TableName& source, const Copies& copies, Use use) {
  PODIUM_TRY(Refuse(engine, argument, copies, use));
  if (!argument || use == Use::kOther || sql::FindColumn(copies.columns, argument->text) != nullptr)
    return {};
  const sql::Relation rows = lake::QuoteTable(source);
  const sql::Relation computed =
      PODIUM_RELATION("SELECT {text} AS argument FROM {rows}", sql::Enclose(argument->text), rows);
  const Result<lake::DeclaredTypes> types = lake::DeclaredTypes::Of(engine, computed);
  // Binding the group reports an argument that is wrong.
  if (!types) return {};
  const Copies result{*types, PODIUM_TRY(engine.Describe(computed.SelectAll()))};
  if (!result.IsWrong("argument", use)) return {};
  return ComparesText(argument->place, Abbreviate(Trim(argument->text), 60));
}

}  // namespace

Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::FeatureSpec& group) {
  using project::Aggregate;
  const Copies copies = PODIUM_TRY(CopiesIn(engine, project, group.from, ""));
  for (const project::FeatureValue& value : group.values) {
    if (value.aggregate == Aggregate::kSql) continue;
    const bool is_extreme =
        value.aggregate == Aggregate::kMin || value.aggregate == Aggregate::kMax;
    const Use use = value.aggregate == Aggregate::kCountDistinct ? Use::kEquality : Use::kOther;
    PODIUM_TRY(
        RefuseArgument(engine, value.argument, group.from, copies, is_extreme ? Use::kOrder : use));
    PODIUM_TRY(Refuse(engine, value.where, copies));
    PODIUM_TRY(RefuseArgument(engine, value.by, group.from, copies, Use::kEquality));
  }
  return {};
}

Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::RankingSpec& ranking) {
  std::vector<project::JoinedGroup> sides = {{"user", ranking.user}, {"item", ranking.item}};
  sides.append_range(ranking.with);
  for (const auto& [side, name] : sides) {
    const auto group = std::ranges::find(project.features, name, &project::FeatureSpec::name);
    if (group == project.features.end()) continue;
    const Copies copies = PODIUM_TRY(CopiesIn(engine, project, group->table.name, side + "."));
    for (const project::KeyedSql& expression : project::ExpressionsOf(ranking))
      PODIUM_TRY(Refuse(engine, *expression.sql, copies));
  }
  return {};
}

}  // namespace podium::operations
