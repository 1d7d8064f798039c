#include "serving/ranking/formula.h"

#include <cmath>

#include "base/text.h"
#include "serving/ranking/formula_calls.h"

namespace podium::serving {
namespace {

using sql::ExpressionTree;
using sql::Kind;
using sql::Value;
using Form = ExpressionTree::Form;

Part Constant(Kind kind, Value value) {
  const auto kept = std::make_shared<const Value>(std::move(value));
  return {{kind}, [kept](Formula::Scope&) { return OperandOf(*kept); }};
}

std::optional<Part> CompileColumn(const std::string& name, const std::vector<sql::Column>& inputs) {
  const std::vector<std::string> path = Split(name, ".");
  const sql::Column* side = sql::FindColumn(inputs, path[0]);
  if (side == nullptr || path.size() != 2) return std::nullopt;
  const sql::Column* member = sql::FindColumn(side->type.children, path[1]);
  if (member == nullptr) return std::nullopt;
  const size_t index = member - side->type.children.data();
  return Part{member->type, [index, is_user = path[0] == "user"](Formula::Scope& scope) {
                return OperandOf((is_user ? scope.user : scope.item).Member(index));
              }};
}

std::optional<Part> CompileTree(const ExpressionTree& tree,
                                const std::vector<sql::Column>& inputs) {
  switch (tree.form) {
    case Form::kNull:
      return Constant(Kind::kNull, {});
    case Form::kText:
      return Constant(Kind::kVarchar, Value::OfText(tree.text));
    case Form::kNumber:
      // A longer one may be an id, whose every digit counts.
      if (std::abs(tree.number) >= 0x1p53) return std::nullopt;
      return Constant(Kind::kDouble, Value::OfReal(tree.number));
    case Form::kColumn:
      return CompileColumn(tree.text, inputs);
    case Form::kCall:
      break;
  }
  // This is how TRUE and FALSE are parsed.
  if (tree.text == "CAST BOOLEAN" && tree.operands[0].form == Form::kText) {
    const std::string& word = tree.operands[0].text;
    if (word == "t" || word == "f")
      return Constant(Kind::kBoolean, Value::OfReal(word == "t" ? 1 : 0));
  }
  std::vector<Part> operands;
  for (const ExpressionTree& operand : tree.operands) {
    std::optional<Part> part = CompileTree(operand, inputs);
    if (!part) return std::nullopt;
    operands.push_back(*std::move(part));
  }
  return CompileCall(tree.text, std::move(operands));
}

}  // namespace

std::optional<Formula> Formula::Compile(const ExpressionTree& tree,
                                        const std::vector<sql::Column>& inputs) {
  std::optional<Part> root = CompileTree(tree, inputs);
  if (!root) return std::nullopt;
  return Formula(std::move(root->step));
}

std::optional<double> Formula::Compute(const Subject& user, const Subject& item) const {
  Scope scope{user, item};
  const Operand result = root_(scope);
  if (result.is_null || scope.has_failed) return std::nullopt;
  return result.number;
}

}  // namespace podium::serving
