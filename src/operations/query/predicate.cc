#include "operations/query/predicate.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/time.h"

namespace podium::query {
namespace {

using iceberg::Filter;
using iceberg::Kind;
using iceberg::Literal;

using Step = std::function<Int128(Int128)>;

constexpr int64_t kDayOfYear1 = -719'162;
constexpr int64_t kDayOfYear10000 = 2'932'897;
constexpr int kMostAddedDigits = 18;

bool IsInstant(std::string_view type) {
  return type == "TIMESTAMP" || type == "TIMESTAMP WITH TIME ZONE";
}

bool IsInteger(std::string_view type) { return type == "INTEGER" || type == "BIGINT"; }

std::string IdOf(const iceberg::Json& type) { return type.Peek("id").String(); }

int ScaleOf(const iceberg::Json& type) {
  return IdOf(type) == "DECIMAL" ? type.Peek("type_info").Peek("scale").IntOr(0) : 0;
}

Int128 DayOf(Int128 instant) { return FloorDiv(static_cast<int64_t>(instant), kDay); }
Int128 YearOf(Int128 day) { return CivilFromDays(static_cast<int64_t>(day)).year; }

Operand Then(Operand operand, Step step) {
  if (operand.function) {
    step = [inner = std::move(operand.function), outer = std::move(step)](Int128 x) {
      return outer(inner(x));
    };
  }
  return {operand.column, std::move(step)};
}

/// The engine's zone is UTC, so an instant is the same number with or without it.
std::optional<Operand> AfterCast(Operand operand, const iceberg::Json& from_type,
                                 const iceberg::Json& to_type) {
  const std::string from = IdOf(from_type);
  const std::string to = IdOf(to_type);
  if ((IsInstant(from) && IsInstant(to)) || (from == "INTEGER" && to == "BIGINT") ||
      (from == "FLOAT" && to == "DOUBLE")) {
    return operand;
  }
  if (IsInstant(from) && to == "DATE") return Then(std::move(operand), DayOf);
  if (from == "DATE" && IsInstant(to)) {
    return Then(std::move(operand), [](Int128 day) { return day * kDay; });
  }
  const int digits = ScaleOf(to_type) - ScaleOf(from_type);
  if (to != "DECIMAL" || (from != "DECIMAL" && !IsInteger(from)) || operand.function ||
      digits < 0 || digits > kMostAddedDigits) {
    return {};
  }
  Int128 factor = 1;
  for (int i = 0; i < digits; ++i) factor *= 10;
  return Then(std::move(operand), [factor](Int128 number) { return number * factor; });
}

std::optional<Operand> AfterFunction(const iceberg::Json& call, const Operands& inputs) {
  const std::vector<iceberg::Json> arguments = call.Peek("children").Items();
  if (call.Peek("name").String() != "year" || arguments.size() != 1) return {};
  std::optional<Operand> time = ReadOperand(arguments[0], inputs);
  if (!time) return {};
  if (IsInstant(IdOf(arguments[0].Peek("return_type")))) time = Then(*std::move(time), DayOf);
  return Then(*std::move(time), YearOf);
}

std::pair<Int128, Int128> DomainOf(Kind kind) {
  if (kind == Kind::kDate) return {kDayOfYear1, kDayOfYear10000};
  if (kind != Kind::kTimestamp && kind != Kind::kTimestampTz) return {INT64_MIN, INT64_MAX};
  return {Int128{kDayOfYear1} * kDay, Int128{kDayOfYear10000} * kDay};
}

/// A serialised value as Iceberg holds it; nothing for a type that does not prune.
std::optional<Literal> ReadValue(const iceberg::Json& value) {
  if (value.Peek("is_null").Dump() == "true") return Literal();
  const std::string type = IdOf(value.Peek("type"));
  const iceberg::Json held = value.Peek("value");
  if (type == "VARCHAR") return held.String();
  if (type == "BOOLEAN") return held.Bool();
  if (IsInteger(type) || IsInstant(type) || type == "DATE") return held.Long();
  // A wide decimal is an object, and NaN and the infinities have been made text.
  if (held.is_string() || held.Dump().starts_with('{')) return {};
  if (type == "DECIMAL") return Int128{held.Long()};
  if (type == "FLOAT") return double{static_cast<float>(held.Double())};
  if (type == "DOUBLE") return held.Double();
  return {};
}

std::optional<Literal> ReadConstant(const iceberg::Json& expression) {
  if (expression.Peek("expression_class").String() != "BOUND_CONSTANT") return {};
  return ReadValue(expression.Peek("value"));
}

/// The least value of the column at which the operand's function reaches `result`. Nothing if
/// that is at or past an end of the years 1 to 9999, or of the 64-bit numbers.
std::optional<Literal> FirstToReach(const Operand& operand, Int128 result) {
  const Kind kind = operand.column->type.kind;
  auto [below, reached] = DomainOf(kind);
  if (operand.function(below) >= result || operand.function(reached) < result) return {};
  while (reached - below > 1) {
    const Int128 middle = below + ((reached - below) / 2);
    (operand.function(middle) >= result ? reached : below) = middle;
  }
  if (kind == Kind::kDecimal) return reached;
  return static_cast<int64_t>(reached);
}

using Test = Filter::Test;

struct Comparison {
  std::string_view name;
  Test test;
  Test opposite;  ///< What holds where it is false, which is not where it is null.
  Test mirrored;  ///< With its sides swapped.
};

constexpr auto kComparisons = std::to_array<Comparison>({
    {"COMPARE_EQUAL", Test::kIn, Test::kNotIn, Test::kIn},
    {"COMPARE_NOTEQUAL", Test::kNotIn, Test::kIn, Test::kNotIn},
    {"COMPARE_LESSTHAN", Test::kLess, Test::kAtLeast, Test::kGreater},
    {"COMPARE_LESSTHANOREQUALTO", Test::kAtMost, Test::kGreater, Test::kAtLeast},
    {"COMPARE_GREATERTHAN", Test::kGreater, Test::kAtMost, Test::kLess},
    {"COMPARE_GREATERTHANOREQUALTO", Test::kAtLeast, Test::kLess, Test::kAtMost},
});

const Comparison& RowOf(Test test) {
  return *std::ranges::find(kComparisons, test, &Comparison::test);
}

bool IsNull(const Literal& value) { return std::holds_alternative<std::monostate>(value); }

/// Turns a comparison of a function's result into a range of its column.
Filter CompareResult(const Operand& operand, Test test, const Literal& value) {
  if (!std::holds_alternative<int64_t>(value) && !std::holds_alternative<Int128>(value)) return {};
  const Int128 result =
      std::holds_alternative<Int128>(value) ? std::get<Int128>(value) : std::get<int64_t>(value);
  const auto bound = [&](Test side, Int128 reached) -> Filter {
    const std::optional<Literal> first = FirstToReach(operand, reached);
    if (!first) return {};
    return {side, operand.column->id, {*first}};
  };
  switch (test) {
    case Test::kIn:
      return Filter::AllOf({bound(Test::kAtLeast, result), bound(Test::kLess, result + 1)});
    case Test::kLess:
    case Test::kAtLeast:
      return bound(test, result);
    case Test::kAtMost:
      return bound(Test::kLess, result + 1);
    case Test::kGreater:
      return bound(Test::kAtLeast, result + 1);
    default:
      return {};
  }
}

/// A widened column is compared with values outside its own range too.
bool CanCompare(iceberg::Type type, const Literal& value) {
  if (type.kind == iceberg::Kind::kInt) type.kind = iceberg::Kind::kLong;
  if (type.kind == iceberg::Kind::kFloat) type.kind = iceberg::Kind::kDouble;
  return iceberg::IsValueOf(type, value);
}

Filter Compare(const Operand& operand, Test test, std::vector<Literal> values) {
  // A null among the values only ever makes the result null.
  std::erase_if(values, IsNull);
  if (values.empty()) return {};
  if (!operand.function) {
    const auto fits = [&](const Literal& value) { return CanCompare(operand.column->type, value); };
    if (!std::ranges::all_of(values, fits)) return {};
    std::ranges::sort(values);
    return {test, operand.column->id, std::move(values)};
  }
  std::vector<Filter> each;
  each.reserve(values.size());
  for (const Literal& value : values) each.push_back(CompareResult(operand, test, value));
  return Filter::AnyOf(std::move(each));
}

/// Reads where an expression is true or, if `negated`, where it is false.
class Reader {
 public:
  Reader(const Operands& inputs, bool negated) : inputs_(inputs), negated_(negated) {}

  [[nodiscard]] Filter Read(const iceberg::Json& expression) const {
    const std::string type = expression.Peek("type").String();
    const std::vector<iceberg::Json> children = expression.Peek("children").Items();
    if (type == "OPERATOR_NOT") return Opposite().Read(children.at(0));
    if (type == "CONJUNCTION_AND" || type == "CONJUNCTION_OR") {
      return Combine(type == "CONJUNCTION_AND",
                     expression.Peek("children").Each([this](const iceberg::Json& part) {
                       return Read(part);
                     }));
    }
    if (type == "OPERATOR_IS_NULL") return ReadIsNull(children.at(0));
    if (type == "OPERATOR_IS_NOT_NULL") return Opposite().ReadIsNull(children.at(0));
    if (type == "COMPARE_IN") return ReadIn(children);
    if (type == "COMPARE_NOT_IN") return Opposite().ReadIn(children);
    if (type == "COMPARE_BETWEEN") return ReadBetween(expression);
    if (type == "BOUND_FUNCTION") return ReadCall(expression.Peek("name").String(), children);
    if (type == "BOUND_REF") return Apply(expression, Test::kIn, {true});
    if (type == "COMPARE_NOT_DISTINCT_FROM" && !negated_) {
      return ReadComparison(expression.Peek("left"), Test::kIn, expression.Peek("right"));
    }
    const auto* comparison = std::ranges::find(kComparisons, type, &Comparison::name);
    if (comparison == kComparisons.end()) return {};
    return ReadComparison(expression.Peek("left"), comparison->test, expression.Peek("right"));
  }

 private:
  [[nodiscard]] Reader Opposite() const { return {inputs_, !negated_}; }

  [[nodiscard]] Filter Combine(bool is_and, std::vector<Filter> parts) const {
    return is_and != negated_ ? Filter::AllOf(std::move(parts)) : Filter::AnyOf(std::move(parts));
  }

  [[nodiscard]] Filter Apply(const iceberg::Json& subject, Test test,
                             std::vector<Literal> values) const {
    const std::optional<Operand> operand = ReadOperand(subject, inputs_);
    if (!operand) return {};
    return Compare(*operand, negated_ ? RowOf(test).opposite : test, std::move(values));
  }

  [[nodiscard]] Filter ReadComparison(const iceberg::Json& left, Test test,
                                      const iceberg::Json& right) const {
    if (const auto value = ReadConstant(right)) return Apply(left, test, {*value});
    if (const auto value = ReadConstant(left)) return Apply(right, RowOf(test).mirrored, {*value});
    return {};
  }

  [[nodiscard]] Filter ReadIsNull(const iceberg::Json& subject) const {
    const std::optional<Operand> operand = ReadOperand(subject, inputs_);
    if (!operand || operand->function) return {};
    return {negated_ ? Test::kNotNull : Test::kIsNull, operand->column->id};
  }

  [[nodiscard]] Filter ReadIn(const std::vector<iceberg::Json>& children) const {
    std::vector<Literal> values;
    for (size_t i = 1; i < children.size(); ++i) {
      std::optional<Literal> value = ReadConstant(children[i]);
      if (!value) return {};
      values.push_back(*std::move(value));
    }
    return Apply(children.at(0), Test::kIn, std::move(values));
  }

  [[nodiscard]] Filter ReadBetween(const iceberg::Json& between) const {
    const iceberg::Json input = between.Peek("input");
    const Test lower = between.Peek("lower_inclusive").Bool() ? Test::kAtLeast : Test::kGreater;
    const Test upper = between.Peek("upper_inclusive").Bool() ? Test::kAtMost : Test::kLess;
    return Combine(true, {ReadComparison(input, lower, between.Peek("lower")),
                          ReadComparison(input, upper, between.Peek("upper"))});
  }

  /// `LIKE 'abc%'` comes as `prefix`, and `IN [...]` as `contains`.
  [[nodiscard]] Filter ReadCall(const std::string& name,
                                const std::vector<iceberg::Json>& arguments) const {
    if (negated_ || arguments.size() != 2) return {};
    if (name == "contains" || name == "list_contains")
      return ReadInList(arguments[1], arguments[0]);
    if (name != "prefix" && name != "starts_with" && name != "^@") return {};
    const Literal start = ReadConstant(arguments[1]).value_or(Literal());
    const auto* text = std::get_if<std::string>(&start);
    if (text == nullptr) return {};
    // No UTF-8 text has the byte FF.
    return Filter::AllOf({Apply(arguments[0], Test::kAtLeast, {start}),
                          Apply(arguments[0], Test::kLess, {*text + '\xff'})});
  }

  [[nodiscard]] Filter ReadInList(const iceberg::Json& subject, const iceberg::Json& list) const {
    if (list.Peek("type").String() != "VALUE_CONSTANT") return {};
    const iceberg::Json constant = list.Peek("value");
    if (constant.Peek("type").Peek("id").String() != "LIST" || !constant.Peek("value").exists()) {
      return {};
    }
    std::vector<Literal> values;
    for (const iceberg::Json& item : constant.Peek("value").Peek("children").Items()) {
      std::optional<Literal> value = ReadValue(item);
      if (!value) return {};
      values.push_back(*std::move(value));
    }
    return Apply(subject, Test::kIn, std::move(values));
  }

  const Operands& inputs_;
  bool negated_;
};

}  // namespace

std::optional<Operand> ReadOperand(const iceberg::Json& expression, const Operands& inputs) {
  const std::string kind = expression.Peek("expression_class").String();
  if (kind == "BOUND_FUNCTION") return AfterFunction(expression, inputs);
  if (kind == "BOUND_REF") {
    const iceberg::Json type = expression.Peek("return_type");
    const bool has_collation = IdOf(type) == "VARCHAR" && type.Peek("type_info").exists();
    const int index = expression.Peek("index").IntOr(0);
    if (has_collation || index < 0 || index >= std::ssize(inputs)) return {};
    return inputs[index];
  }
  if (kind != "BOUND_CAST" || expression.Peek("try_cast").Dump() == "true") return {};
  const iceberg::Json child = expression.Peek("child");
  std::optional<Operand> operand = ReadOperand(child, inputs);
  if (!operand) return {};
  return AfterCast(*std::move(operand), child.Peek("return_type"), expression.Peek("return_type"));
}

Filter ReadPredicate(const iceberg::Json& predicate, const Operands& inputs) {
  return Reader(inputs, false).Read(predicate);
}

}  // namespace podium::query
