#include "operations/query/operand.h"

#include <utility>

#include "base/time.h"

namespace podium::query {
namespace {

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

}  // namespace podium::query
