#include "io/sql/analysis/expression_tree.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

using Json = nlohmann::json;
using Form = ExpressionTree::Form;

std::optional<ExpressionTree> ConstantOf(const Json& constant) {
  if (constant.value("is_null", false)) return ExpressionTree();
  const Json& value = constant.at("value");
  const std::string type = constant.at("type").at("id");
  if (type == "VARCHAR") return ExpressionTree{Form::kText, value};
  if (!value.is_number()) return std::nullopt;
  const int scale = type == "DECIMAL" ? constant.at("type").at("type_info").value("scale", 0) : 0;
  return ExpressionTree{.form = Form::kNumber, .number = value.get<double>() / std::pow(10, scale)};
}

std::vector<const Json*> OperandsOf(const Json& node) {
  std::vector<const Json*> operands;
  if (node.contains("case_checks")) {
    for (const Json& check : node["case_checks"]) {
      operands.insert(operands.end(), {&check.at("when_expr"), &check.at("then_expr")});
    }
  }
  for (const char* key : {"else_expr", "child", "left", "right", "input", "lower", "upper"}) {
    if (node.contains(key)) operands.push_back(&node[key]);
  }
  if (node.contains("children")) {
    for (const Json& child : node["children"]) operands.push_back(&child);
  }
  return operands;
}

std::optional<ExpressionTree> TreeOf(const Json& node) {
  const std::string kind = node.value("class", "");
  if (kind == "CONSTANT") return ConstantOf(node.at("value"));
  if (kind == "COLUMN_REF") {
    const auto names = node.at("column_names").get<std::vector<std::string>>();
    return ExpressionTree{Form::kColumn, ToLower(Join(names, "."))};
  }
  ExpressionTree call{Form::kCall, node.value("type", "")};
  if (kind == "FUNCTION") {
    // In `item.name.lower()`, the first operand is parsed as a schema.
    if (!node.value("schema", "").empty() && node["schema"] != "main") return std::nullopt;
    call.text = ToLower(node.value("function_name", ""));
  } else if (kind == "CAST") {
    call.text = "CAST " + node.at("cast_type").value("id", "");
  } else if (kind != "OPERATOR" && kind != "COMPARISON" && kind != "CONJUNCTION" &&
             kind != "CASE" && kind != "BETWEEN") {
    return std::nullopt;
  }
  for (const Json* operand : OperandsOf(node)) {
    std::optional<ExpressionTree> tree = TreeOf(*operand);
    if (!tree) return std::nullopt;
    call.operands.push_back(*std::move(tree));
  }
  return call;
}

}  // namespace

std::optional<ExpressionTree> ParseExpression(Engine& engine, std::string_view sql) {
  const std::string query = "SELECT " + Enclose(sql);
  const Result<TextRows> rows = engine.Texts(
      PODIUM_SQL("SELECT json_serialize_sql({query}) -> '$.statements[0].node.select_list[0]'",
                 QuoteText(query)));
  if (!rows) return std::nullopt;
  const Json node = Json::parse(rows->at(0).at(0).value_or(""), nullptr, false);
  return node.is_object() ? TreeOf(node) : std::nullopt;
}

}  // namespace podium::sql
