#include "stages/features/context/uses.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::features {
namespace {

using sql::ExpressionTree;
using sql::Kind;
using sql::Type;
using Form = ExpressionTree::Form;
using Strength = Use::Strength;

/// Each gives one of its operands.
constexpr auto kChoices = std::to_array<std::string_view>(
    {"OPERATOR_COALESCE", "OPERATOR_TRY", "safe_try", "nullif", "least", "greatest"});

/// Each takes a list, and an item to look for.
constexpr auto kSearches = std::to_array<std::string_view>(
    {"contains", "list_contains", "list_has", "list_position", "list_indexof", "array_contains",
     "array_has", "array_position", "array_indexof"});

constexpr auto kLengths = std::to_array<std::string_view>({"len", "length", "array_length"});
constexpr auto kConcatenations = std::to_array<std::string_view>({"||", "concat", "concat_ws"});

/// Stands before a lambda's parameter, once the lambda is spelled as plain operands.
constexpr std::string_view kLambdaMark = "podium_lambda";

/// `f(list, x -> body)` as `f(list, podium_lambda, x, body)`, which has a tree.
std::string WithoutLambdas(const std::string& expression) {
  const std::vector<sql::Token> tokens = sql::Tokenize(expression);
  std::string text;
  size_t copied = 0;
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    const bool is_arrow = tokens[i + 1].Is("-") && tokens[i + 2].Is(">");
    if (!tokens[i - 1].Is(",") || !(is_arrow || (tokens[i].Is("lambda") && tokens[i + 2].Is(":"))))
      continue;
    text += Format("{}{}, {}, ", expression.substr(copied, tokens[i].offset - copied), kLambdaMark,
                   tokens[is_arrow ? i : i + 1].text);
    copied = tokens[i + 2].end();
    i += 2;
  }
  return text + expression.substr(copied);
}

/// The dotted name of a column, also where it is written `side['member']`; otherwise empty.
std::string PathOf(const ExpressionTree& tree) {
  if (tree.form == Form::kColumn) return tree.text;
  if (tree.form != Form::kCall || tree.text != "ARRAY_EXTRACT" || tree.operands.size() != 2)
    return "";
  const ExpressionTree& side = tree.operands[0];
  const bool is_member = side.form == Form::kColumn && !side.text.contains('.') &&
                         tree.operands[1].form == Form::kText;
  return is_member ? Format("{}.{}", side.text, ToLower(tree.operands[1].text)) : "";
}

/// The nearest type that a request can send.
Type Sendable(Type type) {
  if (sql::IsIntOrLong(type.kind)) return {Kind::kBigInt};
  if (sql::IsNumber(type.kind)) return {Kind::kDouble};
  if (type.kind == Kind::kBoolean || type.IsTime()) return type;
  if (type.kind == Kind::kArray) type = Type::ListOf(type.children[0].type);
  if (type.kind != Kind::kList && type.kind != Kind::kMap) return {};
  for (sql::Column& child : type.children) child.type = Sendable(child.type);
  return type;
}

Use Retyped(Use use, Type type) {
  use.type = std::move(type);
  return use;
}

/// A list's items, or a map's keys.
std::optional<Use> ItemOf(const std::optional<Use>& whole) {
  if (!whole || whole->type.children.empty()) return std::nullopt;
  return Retyped(*whole, whole->type.children[0].type);
}

Use Guess(Type type, bool is_lenient = false) {
  return {std::move(type), Strength::kGuess, is_lenient};
}

/// Nothing for a cast whose name does not give the whole type.
std::optional<Type> TargetOf(std::string_view cast) {
  const std::string_view name = cast.substr(cast.find(' ') + 1);
  if (name == "BOOLEAN") return Type{Kind::kBoolean};
  if (name == "DATE") return Type{Kind::kDate};
  if (name.starts_with("TIMESTAMP")) return Type{Kind::kTimestampTz};
  if (name == "VARCHAR" || name == "UUID") return Type();
  const bool is_number = name.ends_with("INT") || name.ends_with("INTEGER") || name == "DOUBLE" ||
                         name == "FLOAT" || name == "DECIMAL";
  return is_number ? std::optional(Type{Kind::kDouble}) : std::nullopt;
}

bool IsLogic(const std::string& name) {
  return name.starts_with("CONJUNCTION_") || name == "OPERATOR_NOT";
}

std::vector<const ExpressionTree*> OperandsOf(const ExpressionTree& call) {
  std::vector<const ExpressionTree*> operands;
  operands.reserve(call.operands.size());
  for (const ExpressionTree& operand : call.operands) operands.push_back(&operand);
  return operands;
}

/// Those that a CASE, or one of `kChoices`, may give.
std::vector<const ExpressionTree*> ResultsOf(const ExpressionTree& call) {
  if (call.text != "CASE_EXPR") return OperandsOf(call);
  std::vector<const ExpressionTree*> results = {&call.operands.back()};
  for (size_t i = 1; i < call.operands.size(); i += 2) results.push_back(&call.operands[i]);
  return results;
}

bool IsChoice(const ExpressionTree& call) {
  return call.text == "CASE_EXPR" || std::ranges::contains(kChoices, call.text);
}

}  // namespace

const std::vector<Type>& UsualTypes() {
  static const std::vector<Type> types = {{Kind::kDouble},
                                          {Kind::kVarchar},
                                          {Kind::kBoolean},
                                          Type::ListOf({Kind::kDouble}),
                                          Type::ListOf({Kind::kVarchar}),
                                          {Kind::kTimestampTz},
                                          {Kind::kBigInt}};
  return types;
}

std::vector<std::pair<std::string, Use>> UseFinder::Find(const std::string& expression,
                                                         const Use& whole) {
  if (const auto tree = sql::ParseExpression(engine_, WithoutLambdas(expression)))
    Visit(*tree, whole);
  return std::exchange(found_, {});
}

UseFinder::MaybeUse UseFinder::TypeOfColumn(const std::string& path) const {
  const std::vector<std::string> names = Split(path, ".");
  if (parameters_.contains(path)) return parameters_.at(path).type;
  if (path == "model") return Use{{Kind::kDouble}};
  if (names.size() == 2 && names[0] == "context") {
    const auto use = known_.find(names[1]);
    const bool is_known = use != known_.end() && use->second.strength >= Strength::kLikely;
    return is_known ? MaybeUse(use->second) : std::nullopt;
  }
  const std::vector<sql::Column>* members = &sides_;
  const sql::Column* column = nullptr;
  for (const std::string& name : names) {
    column = sql::FindColumn(*members, name);
    if (column == nullptr) return std::nullopt;
    members = &column->type.children;
  }
  return Use{.type = Sendable(column->type), .is_lenient = names.back() == "id"};
}

/// A text literal may stand for a time, and a number literal for an id, so those come last.
UseFinder::MaybeUse UseFinder::TypeOfAny(const Trees& trees) {
  MaybeUse literal;
  for (const Tree* tree : trees) {
    MaybeUse use = TypeOf(*tree);
    if (use && tree->form != Form::kText && tree->form != Form::kNumber) return use;
    if (!literal) literal = std::move(use);
  }
  return literal;
}

UseFinder::MaybeUse UseFinder::TypeOf(const Tree& tree) {
  if (tree.form == Form::kNull) return std::nullopt;
  if (tree.form == Form::kNumber) return Use{{Kind::kDouble}};
  if (tree.form == Form::kText) return Use{{Kind::kVarchar}};
  if (const std::string path = PathOf(tree); !path.empty()) return TypeOfColumn(path);
  const std::string& name = tree.text;
  if (name.starts_with("CAST "))
    return TargetOf(name).transform([](Type to) { return Use{std::move(to)}; });
  if (name.starts_with("COMPARE_") || name.starts_with("OPERATOR_IS_") || IsLogic(name))
    return Use{{Kind::kBoolean}};
  if (IsChoice(tree)) return TypeOfAny(ResultsOf(tree));
  if (name == "list_value") {
    const MaybeUse item = TypeOfAny(OperandsOf(tree));
    return item ? MaybeUse(Retyped(*item, Type::ListOf(item->type))) : std::nullopt;
  }
  if (name == "ARRAY_EXTRACT" || name == "ARRAY_SLICE") {
    MaybeUse whole = TypeOf(tree.operands[0]);
    if (!whole || whole->type.children.empty() || name == "ARRAY_SLICE") return whole;
    return Retyped(*whole, whole->type.children.back().type);
  }
  std::optional<Type> result = ResultOf(tree, nullptr);
  if (!result) return std::nullopt;
  // A length or an hour is a whole number, but what is compared with it need not be.
  return Use{sql::IsNumber(result->kind) ? Type{Kind::kDouble} : Sendable(*std::move(result))};
}

std::optional<Type> UseFinder::ResultOf(const Tree& call, const Type* unknown) {
  std::vector<sql::Column> columns = {{"c", {}}};
  std::vector<std::string> operands;
  for (const Tree& operand : call.operands) {
    if (operand.form == Form::kText) {
      operands.push_back(sql::QuoteText(operand.text));
    } else if (operand.form == Form::kNumber) {
      operands.push_back(Format("{}", operand.number));
    } else {
      const MaybeUse use = TypeOf(operand);
      if (!use && unknown == nullptr) return std::nullopt;
      operands.push_back(Format("c{}", operands.size()));
      columns.push_back({operands.back(), use ? use->type : *unknown});
    }
  }
  const std::string listed = Join(operands, ", ");
  const sql::Relation rows = sql::EmptyRelation(columns);
  const std::string query =
      PODIUM_SQL("SELECT {text}({listed}) FROM {rows}", sql::QuoteName(call.text), listed, rows);
  const auto [result, is_new] = results_.try_emplace(query);
  if (!is_new) return result->second;
  if (const auto described = engine_.Describe(query)) result->second = described->front().type;
  return result->second;
}

void UseFinder::Note(const std::string& path, const Use& use) {
  constexpr std::string_view kPrefix = "context.";
  if (path.starts_with(kPrefix)) found_.emplace_back(path.substr(kPrefix.size()), use);
}

void UseFinder::VisitAlike(const Trees& trees, const MaybeUse& fallback) {
  for (const Tree* tree : trees) {
    Trees others = trees;
    std::erase(others, tree);
    const MaybeUse theirs = TypeOfAny(others);
    const bool prefers_fallback = !theirs || (fallback && fallback->strength == Strength::kSure &&
                                              fallback->type.kind != Kind::kDouble);
    Visit(*tree, prefers_fallback ? fallback : theirs);
  }
}

void UseFinder::VisitLookup(const Tree& call, const MaybeUse& use) {
  const Tree& whole = call.operands[0];
  const MaybeUse type = TypeOf(whole);
  const MaybeUse key = TypeOf(call.operands[1]);
  const bool is_map = type && type->type.kind == Kind::kMap;
  Visit(call.operands[1], is_map ? ItemOf(type) : Guess({Kind::kBigInt}));
  const Type value = use && use->strength > Strength::kNone ? use->type : Type{Kind::kDouble};
  if (!key || key->type.kind == Kind::kDouble) return Visit(whole, Guess(Type::ListOf(value)));
  Visit(whole, Guess({.kind = Kind::kMap, .children = {{"key", key->type}, {"value", value}}}));
}

void UseFinder::VisitFunction(const Tree& call, const MaybeUse& use) {
  std::vector<Use> choices;
  for (const Tree& operand : call.operands) {
    const MaybeUse sibling = TypeOf(operand);
    if (sibling && sibling->type.kind == Kind::kList) choices.push_back(*sibling);
  }
  if (std::ranges::contains(kConcatenations, call.text)) choices.push_back(Guess({}, true));
  if (std::ranges::contains(kLengths, call.text)) choices.push_back(Guess(Type::ListOf({}), true));
  for (const Type& type : UsualTypes()) choices.push_back({type, Strength::kLikely});

  MaybeUse chosen;
  for (Use& choice : choices) {
    const std::optional<Type> result = ResultOf(call, &choice.type);
    if (!result) continue;
    choice.strength = std::min(choice.strength, Strength::kLikely);
    const bool fits = !use || use->strength < Strength::kLikely || Sendable(*result) == use->type ||
                      (sql::IsNumber(result->kind) && sql::IsNumber(use->type.kind));
    if (!chosen || fits) chosen = choice;
    if (fits) break;
  }
  for (const Tree& operand : call.operands) Visit(operand, TypeOf(operand) ? MaybeUse() : chosen);
}

void UseFinder::Visit(const Tree& tree, const MaybeUse& use) {
  if (const std::string path = PathOf(tree); !path.empty()) {
    if (use) Note(path, *use);
    if (use && parameters_.contains(path))
      Note(parameters_.at(path).list, Retyped(*use, Type::ListOf(use->type)));
    return;
  }
  if (tree.form != Form::kCall || tree.operands.empty()) return;
  const std::string& name = tree.text;
  const std::vector<Tree>& operands = tree.operands;
  if (name.starts_with("CAST ")) {
    const std::optional<Type> target = TargetOf(name);
    if (target) return Visit(operands[0], Guess(*target, true));
    const bool is_list = name == "CAST LIST" || name == "CAST ARRAY";
    const bool is_told = !is_list || (use && use->type.kind == Kind::kList);
    return Visit(operands[0], is_told ? use : Guess(Type::ListOf({Kind::kDouble})));
  }
  if (name.starts_with("OPERATOR_IS_"))
    return Visit(operands[0], Use{{Kind::kJson}, Strength::kNone});
  if (name.starts_with("COMPARE_")) return VisitAlike(OperandsOf(tree), Guess({Kind::kDouble}));
  if (IsLogic(name)) {
    for (const Tree& operand : operands) Visit(operand, Use{{Kind::kBoolean}});
    return;
  }
  if (IsChoice(tree)) {
    for (size_t i = 0; name == "CASE_EXPR" && i + 1 < operands.size(); i += 2)
      Visit(operands[i], Use{{Kind::kBoolean}});
    const bool says_nothing = use && use->strength == Strength::kNone;
    return VisitAlike(ResultsOf(tree), says_nothing ? Guess({Kind::kDouble}) : use);
  }
  if (name == "list_value") return VisitAlike(OperandsOf(tree), ItemOf(use));
  if (name == "ARRAY_EXTRACT") return VisitLookup(tree, use);
  if (operands.size() == 4 && PathOf(operands[1]) == kLambdaMark) {
    Visit(operands[0], Guess(Type::ListOf({Kind::kDouble})));
    const auto outer = parameters_;
    parameters_[operands[2].text] = {PathOf(operands[0]), ItemOf(TypeOf(operands[0]))};
    Visit(operands[3], std::nullopt);
    parameters_ = outer;
    return;
  }
  if (operands.size() == 2 && std::ranges::contains(kSearches, name)) {
    const MaybeUse whole = TypeOf(operands[0]);
    if (!whole || !whole->type.children.empty()) {
      MaybeUse list = TypeOf(operands[1]);
      if (list) list->type = Type::ListOf(list->type);
      // `contains` also looks for text in text.
      if (list && name == "contains") list->strength = Strength::kLikely;
      Visit(operands[0], list ? list : Guess(Type::ListOf({}), true));
      return Visit(operands[1], whole ? ItemOf(whole) : Guess({}, true));
    }
  }
  VisitFunction(tree, use);
}

}  // namespace podium::features
