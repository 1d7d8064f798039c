#include "inputs/values/number_cast.h"

#include <limits>

#include "inputs/values/connect_decimal.h"
#include "inputs/values/number.h"

namespace podium::values {
namespace {

Parsed<Number> ReadNumber(const JsonNode& node, const CastRule& rule, const Dialect& dialect,
                          std::string& scratch) {
  const ColumnType& type = rule.type;
  if (node.kind == JsonKind::kNumber) return *ParsePlainNumber(node.text);
  if (rule.format == kBase64Format) {
    if (const auto number = ParseBase64Decimal(node, type.scale, scratch)) return *number;
    return Refuse("the column's `format` asks for base64");
  }
  const Parsed<Number> number = node.kind == JsonKind::kString
                                    ? ParseWrittenNumber(TrimSpaces(node.text), dialect, scratch)
                                    : Refuse();
  if (!number && type.scalar == Scalar::kDecimal && ParseBase64Decimal(node, 0, scratch)) {
    return Refuse("if it is base64, as Debezium writes, set the column's `format: base64`");
  }
  const bool is_real = type.scalar == Scalar::kFloat || type.scalar == Scalar::kDouble;
  if (number && !is_real && type.scale == 0) PODIUM_TRY(CheckNoDigitsLost(*number, dialect));
  return number;
}

template <typename Integer>
Parsed<void> StoreInteger(const Number& number, Cell& cell) {
  const std::optional<Int128> value = ToScaled(number, 0, Rounding::kExact);
  if (!value && Magnitude(number) <= kMaxDecimalPrecision) return Refuse("it has a fraction");
  using Limits = std::numeric_limits<Integer>;
  if (!value || *value < Limits::min() || *value > Limits::max()) return Refuse(kOutOfRange);
  cell.integer = *value;
  return {};
}

template <typename Real>
Parsed<void> StoreReal(const Number& number, Cell& cell) {
  const std::optional<Real> value = ToNearest<Real>(number);
  if (!value) return Refuse(kOutOfRange);
  cell.real = *value;
  return {};
}

Parsed<void> StoreDecimal(const Number& number, const ColumnType& type, Cell& cell) {
  const std::optional<Int128> value = ToScaled(number, type.scale, Rounding::kHalfAwayFromZero);
  const Int128 limit = PowerOfTen(type.precision);
  if (!value || *value <= -limit || *value >= limit) return Refuse(kOutOfRange);
  cell.integer = *value;
  return {};
}

}  // namespace

Parsed<void> CastNumber(const JsonNode& node, const CastRule& rule, const Dialect& dialect,
                        std::string& scratch, Cell& cell) {
  const Number number = PODIUM_TRY(ReadNumber(node, rule, dialect, scratch));
  switch (rule.type.scalar) {
    case Scalar::kInt:
      return StoreInteger<int32_t>(number, cell);
    case Scalar::kLong:
      return StoreInteger<int64_t>(number, cell);
    case Scalar::kFloat:
      return StoreReal<float>(number, cell);
    case Scalar::kDouble:
      return StoreReal<double>(number, cell);
    default:
      return StoreDecimal(number, rule.type, cell);
  }
}

}  // namespace podium::values
