#include "serving/ranking/formula.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "serving/ranking/member.h"

namespace podium::serving {
namespace {

using sql::ExpressionTree;
using sql::Kind;
using sql::Type;
using sql::Value;
using Form = ExpressionTree::Form;

struct Frame {
  const Scope& scope;
  const Entity& item;
  bool has_failed = false;
};

/// A compiled subexpression.
struct Part {
  Type type;  ///< A number is kDouble, unless it is an id. A bare NULL is kNull.
  std::function<Operand(Frame&)> step;
};

using Parts = std::vector<Part>;
using Compiled = std::optional<Part>;  ///< Nothing if only DuckDB can compute it.

Operand OperandOf(const Value& value) { return {value.is_null, value.real, &value}; }
Operand Number(double number) { return {false, number}; }
Operand Truth(bool holds) { return {false, holds ? 1.0 : 0.0}; }

Operand Failure(Frame& frame) {
  frame.has_failed = true;
  return {};
}

bool IsNumeric(Kind kind) { return kind == Kind::kDouble || sql::IsIntOrLong(kind); }
Kind KindOf(const Part& part) { return part.type.kind; }

/// The one scalar kind that values of both can be compared in without a cast.
std::optional<Kind> Unify(std::optional<Kind> left, Kind right) {
  if (!left || right == Kind::kNull) return left;
  if (!IsNumeric(right) && right != Kind::kVarchar && right != Kind::kBoolean) return std::nullopt;
  if (left == Kind::kNull || left == right || (sql::IsIntOrLong(*left) && sql::IsIntOrLong(right)))
    return right;
  return IsNumeric(*left) && IsNumeric(right) ? std::optional(Kind::kDouble) : std::nullopt;
}

std::optional<Kind> CommonKind(std::span<const Part> parts) {
  std::optional<Kind> kind = Kind::kNull;
  for (const Part& part : parts) kind = Unify(kind, KindOf(part));
  return kind;
}

/// Of two operands that are not null. As in SQL, NaN equals itself and is the greatest number.
std::weak_ordering Order(Kind kind, const Operand& left, const Operand& right) {
  if (kind == Kind::kVarchar) return left.value->text <=> right.value->text;
  if (sql::IsIntOrLong(kind)) return left.value->integer <=> right.value->integer;
  if (left.number < right.number) return std::weak_ordering::less;
  if (left.number > right.number) return std::weak_ordering::greater;
  return std::isnan(left.number) <=> std::isnan(right.number);
}

/// Null if its operand is.
template <typename Apply>
Part Strict(Kind result, const Part& operand, Apply apply) {
  return {{result}, [step = operand.step, apply](Frame& frame) {
            const Operand only = step(frame);
            return only.is_null ? Operand() : apply(frame, only);
          }};
}

template <typename Apply>
Part Strict(Type result, const Part& first, const Part& second, Apply apply) {
  return {std::move(result), [one = first.step, other = second.step, apply](Frame& frame) {
            const Operand left = one(frame);
            const Operand right = other(frame);
            return left.is_null || right.is_null ? Operand() : apply(frame, left, right);
          }};
}

struct UnaryFunction {
  std::string_view name;
  double (*apply)(double);
  bool (*refuses)(double) = [](double) { return false; };
};

constexpr auto kUnaryFunctions = std::to_array<UnaryFunction>({
    {"-", [](double x) { return -x; }},
    {"abs", [](double x) { return std::abs(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"tanh", [](double x) { return std::tanh(x); }},
    {"floor", [](double x) { return std::floor(x); }},
    {"ceil", [](double x) { return std::ceil(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }, [](double x) { return x < 0; }},
    {"ln", [](double x) { return std::log(x); }, [](double x) { return x <= 0; }},
    {"log", [](double x) { return std::log10(x); }, [](double x) { return x <= 0; }},
    {"log10", [](double x) { return std::log10(x); }, [](double x) { return x <= 0; }},
    {"log2", [](double x) { return std::log2(x); }, [](double x) { return x <= 0; }},
});

struct BinaryFunction {
  std::string_view name;
  double (*apply)(double, double);
};

constexpr double (*kPower)(double, double) = [](double x, double y) { return std::pow(x, y); };

constexpr auto kBinaryFunctions = std::to_array<BinaryFunction>({
    {"+", [](double x, double y) { return x + y; }},
    {"-", [](double x, double y) { return x - y; }},
    {"*", [](double x, double y) { return x * y; }},
    {"/", [](double x, double y) { return x / y; }},
    {"**", kPower},
    {"^", kPower},
    {"pow", kPower},
    {"power", kPower},
});

Compiled Arithmetic(const std::string& name, const Parts& parts) {
  if (!std::ranges::all_of(parts, IsNumeric, KindOf)) return std::nullopt;
  const auto* unary = std::ranges::find(kUnaryFunctions, name, &UnaryFunction::name);
  if (parts.size() == 1 && unary != kUnaryFunctions.end()) {
    return Strict(Kind::kDouble, parts[0], [unary](Frame& frame, const Operand& x) {
      return unary->refuses(x.number) ? Failure(frame) : Number(unary->apply(x.number));
    });
  }
  const auto* binary = std::ranges::find(kBinaryFunctions, name, &BinaryFunction::name);
  if (parts.size() != 2 || binary == kBinaryFunctions.end()) return std::nullopt;
  return Strict({Kind::kDouble}, parts[0], parts[1],
                [binary](Frame&, const Operand& x, const Operand& y) {
                  return Number(binary->apply(x.number, y.number));
                });
}

Compiled Cast(const std::string& name, const Parts& parts) {
  const bool is_truth = KindOf(parts[0]) == Kind::kBoolean;
  if (name == "CAST BOOLEAN" && is_truth) return parts[0];
  if (name == "CAST VARCHAR" && KindOf(parts[0]) == Kind::kVarchar) return parts[0];
  if ((name == "CAST DOUBLE" && (is_truth || IsNumeric(KindOf(parts[0])))) ||
      (name == "CAST INTEGER" && is_truth)) {
    return Part{{Kind::kDouble}, parts[0].step};
  }
  return std::nullopt;
}

/// AND is decided by a false operand, OR by a true one.
Part Connective(Parts parts, bool decider) {
  return {{Kind::kBoolean}, [operands = std::move(parts), decider](Frame& frame) {
            Operand result = Truth(!decider);
            for (const Part& part : operands) {
              const Operand each = part.step(frame);
              if (!each.is_null && (each.number != 0) == decider) return each;
              if (each.is_null) result = each;
            }
            return result;
          }};
}

Part Negation(const Part& part) {
  return Strict(Kind::kBoolean, part,
                [](Frame&, const Operand& x) { return Truth(x.number == 0); });
}

Compiled Logic(const std::string& name, const Parts& parts) {
  if (name == "OPERATOR_IS_NULL" || name == "OPERATOR_IS_NOT_NULL") {
    return Part{{Kind::kBoolean},
                [step = parts[0].step, wanted = name == "OPERATOR_IS_NULL"](Frame& frame) {
                  return Truth(step(frame).is_null == wanted);
                }};
  }
  if (CommonKind(parts) != Kind::kBoolean) return std::nullopt;
  if (name == "OPERATOR_NOT") return Negation(parts[0]);
  if (!name.starts_with("CONJUNCTION_")) return std::nullopt;
  return Connective(parts, name == "CONJUNCTION_OR");
}

Compiled Comparison(const std::string& name, const Parts& parts) {
  const std::optional<Kind> common = CommonKind(parts);
  if (!common) return std::nullopt;
  const auto with = [&, kind = *common](size_t other, bool (*holds)(std::partial_ordering)) {
    return Strict({Kind::kBoolean}, parts[0], parts[other],
                  [kind, holds](Frame&, const Operand& x, const Operand& y) {
                    return Truth(holds(Order(kind, x, y)));
                  });
  };
  if (name == "COMPARE_EQUAL") return with(1, std::is_eq);
  if (name == "COMPARE_NOTEQUAL") return with(1, std::is_neq);
  if (name == "COMPARE_LESSTHAN") return with(1, std::is_lt);
  if (name == "COMPARE_LESSTHANOREQUALTO") return with(1, std::is_lteq);
  if (name == "COMPARE_GREATERTHAN") return with(1, std::is_gt);
  if (name == "COMPARE_GREATERTHANOREQUALTO") return with(1, std::is_gteq);
  if (name == "COMPARE_DISTINCT_FROM" || name == "COMPARE_NOT_DISTINCT_FROM") {
    const Part same{
        {Kind::kBoolean}, [parts, kind = *common](Frame& frame) {
          const Operand x = parts[0].step(frame);
          const Operand y = parts[1].step(frame);
          return Truth(x.is_null || y.is_null ? x.is_null == y.is_null : Order(kind, x, y) == 0);
        }};
    return name == "COMPARE_DISTINCT_FROM" ? Negation(same) : same;
  }
  if (name == "COMPARE_BETWEEN")
    return Connective({with(1, std::is_gteq), with(2, std::is_lteq)}, false);
  if (name != "COMPARE_IN" && name != "COMPARE_NOT_IN") return std::nullopt;
  Parts tests;
  tests.reserve(parts.size());
  for (size_t other = 1; other < parts.size(); ++other) tests.push_back(with(other, std::is_eq));
  const Part is_among = Connective(std::move(tests), true);
  return name == "COMPARE_IN" ? is_among : Negation(is_among);
}

Compiled Case(const Parts& parts) {
  std::optional<Kind> kind = Unify(Kind::kNull, KindOf(parts.back()));
  for (size_t test = 0; test + 1 < parts.size(); test += 2) {
    if (KindOf(parts[test]) != Kind::kBoolean) return std::nullopt;
    kind = Unify(kind, KindOf(parts[test + 1]));
  }
  if (!kind) return std::nullopt;
  return Part{{*kind}, [parts](Frame& frame) {
                for (size_t test = 0; test + 1 < parts.size(); test += 2) {
                  const Operand holds = parts[test].step(frame);
                  if (!holds.is_null && holds.number != 0) return parts[test + 1].step(frame);
                }
                return parts.back().step(frame);
              }};
}

/// Functions that give one of their operands.
Compiled Choice(const std::string& name, const Parts& parts) {
  const std::optional<Kind> common = CommonKind(parts);
  const auto is_like_first = [&](const Part& part) { return part.type == parts[0].type; };
  if (name == "OPERATOR_COALESCE" && (common || std::ranges::all_of(parts, is_like_first))) {
    return Part{common ? Type{*common} : parts[0].type, [parts](Frame& frame) {
                  for (const Part& part : parts) {
                    if (const Operand each = part.step(frame); !each.is_null) return each;
                  }
                  return Operand();
                }};
  }
  if (!common) return std::nullopt;
  if (name == "nullif" && parts.size() == 2) {
    return Case({*Comparison("COMPARE_EQUAL", parts),
                 {{Kind::kNull}, [](Frame&) { return Operand(); }},
                 parts[0]});
  }
  if (name != "least" && name != "greatest") return std::nullopt;
  return Part{
      {*common}, [parts, kind = *common, is_least = name == "least"](Frame& frame) {
        Operand best;
        for (const Part& part : parts) {
          const Operand each = part.step(frame);
          if (each.is_null) continue;
          if (best.is_null || (is_least ? Order(kind, each, best) : Order(kind, best, each)) < 0) {
            best = each;
          }
        }
        return best;
      }};
}

/// Finds an item of a list, or a key of a map.
Compiled Search(const std::string& name, const Parts& parts) {
  const Type& type = parts[0].type;
  const bool is_lookup = name == "ARRAY_EXTRACT" && type.kind == Kind::kMap;
  const bool is_test = type.kind == Kind::kList && (name == "list_contains" || name == "contains" ||
                                                    name == "array_contains" || name == "list_has");
  if ((!is_lookup && !is_test) || parts.size() != 2) return std::nullopt;
  const auto kind = Unify(Unify(Kind::kNull, type.children[0].type.kind), KindOf(parts[1]));
  if (!kind) return std::nullopt;
  return Strict(is_lookup ? type.children[1].type : Type{Kind::kBoolean}, parts[0], parts[1],
                [kind, is_lookup](Frame&, const Operand& whole, const Operand& wanted) {
                  const std::vector<Value>& items = whole.value->parts;
                  for (size_t i = 0; i < items.size(); i += is_lookup ? 2 : 1) {
                    if (items[i].is_null || Order(*kind, OperandOf(items[i]), wanted) != 0)
                      continue;
                    return is_lookup ? OperandOf(items[i + 1]) : Truth(true);
                  }
                  return is_lookup ? Operand() : Truth(false);
                });
}

Compiled Similarity(const std::string& name, const Parts& parts) {
  const bool is_cosine = name == "list_cosine_similarity";
  const auto is_embedding = [](const Part& part) {
    return part.type == Type::ListOf({Kind::kDouble});
  };
  if ((!is_cosine && name != "list_dot_product" && name != "list_inner_product") ||
      parts.size() != 2 || !std::ranges::all_of(parts, is_embedding)) {
    return std::nullopt;
  }
  return Strict(
      {Kind::kDouble}, parts[0], parts[1],
      [is_cosine](Frame& frame, const Operand& x, const Operand& y) {
        const std::vector<Value>& left = x.value->parts;
        const std::vector<Value>& right = y.value->parts;
        if (left.size() != right.size()) return Failure(frame);
        double product = 0;
        double left_norm = 0;
        double right_norm = 0;
        for (size_t i = 0; i < left.size(); ++i) {
          if (left[i].is_null || right[i].is_null) return Failure(frame);
          product += left[i].real * right[i].real;
          left_norm += left[i].real * left[i].real;
          right_norm += right[i].real * right[i].real;
        }
        if (!is_cosine) return Number(product);
        if (left.empty()) return Operand();
        return Number(std::max(-1.0, std::min(product / std::sqrt(left_norm * right_norm), 1.0)));
      });
}

Compiled CompileCall(const std::string& name, const Parts& operands) {
  if (operands.empty()) return std::nullopt;
  if (name.starts_with("CAST ")) return Cast(name, operands);
  if (name.starts_with("COMPARE_")) return Comparison(name, operands);
  if (name == "CASE_EXPR") return Case(operands);
  if (name == "len" && KindOf(operands[0]) == Kind::kList) {
    return Strict(Kind::kDouble, operands[0], [](Frame&, const Operand& list) {
      return Number(static_cast<double>(list.value->parts.size()));
    });
  }
  for (const auto family : {Arithmetic, Logic, Choice, Search, Similarity}) {
    if (Compiled part = family(name, operands)) return part;
  }
  return std::nullopt;
}

Part Constant(Kind kind, Value value) {
  const auto kept = std::make_shared<const Value>(std::move(value));
  return {{kind}, [kept](Frame&) { return OperandOf(*kept); }};
}

Compiled CompileColumn(const std::string& name, const std::vector<sql::Column>& inputs) {
  if (name == "model" && sql::FindColumn(inputs, name) != nullptr) {
    return Part{{Kind::kDouble}, [](Frame& frame) {
                  return frame.item.model ? Number(*frame.item.model) : Operand();
                }};
  }
  const std::vector<std::string> path = Split(name, ".");
  const auto place = path.size() == 2 ? MemberPlace::Find(inputs, path[0], path[1]) : std::nullopt;
  if (!place) return std::nullopt;
  return Part{place->type, [member = *place](Frame& frame) {
                return OperandOf(member.In(frame.scope, frame.item));
              }};
}

/// `context.x::INT` is how a field is declared a number, or a boolean is counted. Other whole
/// numbers are left to DuckDB, whose arithmetic on them can overflow.
Compiled CastField(const ExpressionTree& cast, const Part& field) {
  if (cast.text != "CAST INTEGER" || cast.operands[0].form != Form::kColumn ||
      !cast.operands[0].text.starts_with("context.") || KindOf(field) != Kind::kDouble) {
    return std::nullopt;
  }
  return Strict(Kind::kDouble, field, [](Frame& frame, const Operand& x) {
    const double whole = std::nearbyint(x.number);
    return whole >= INT32_MIN && whole <= INT32_MAX ? Number(whole + 0.0) : Failure(frame);
  });
}

Compiled CompileTree(const ExpressionTree& tree, const std::vector<sql::Column>& inputs) {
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
  Parts operands;
  for (const ExpressionTree& operand : tree.operands) {
    Compiled part = CompileTree(operand, inputs);
    if (!part) return std::nullopt;
    operands.push_back(*std::move(part));
  }
  Compiled cast = operands.size() == 1 ? CastField(tree, operands[0]) : std::nullopt;
  return cast ? cast : CompileCall(tree.text, operands);
}

}  // namespace

Formula CompileFormula(const ExpressionTree& tree, const std::vector<sql::Column>& inputs) {
  Compiled root = CompileTree(tree, inputs);
  if (!root) return nullptr;
  return [step = std::move(root->step)](const Scope& scope, const Entity& item) {
    Frame frame{scope, item};
    const Operand result = step(frame);
    return frame.has_failed ? Operand() : result;
  };
}

}  // namespace podium::serving
