#pragma once

// The two sides of a comparison in DuckDB's serialised plans.

#include <functional>
#include <optional>
#include <vector>

#include "tables/iceberg/json.h"
#include "tables/iceberg/schema.h"

namespace podium::query {

/// A table's column, or a function of it that never falls as the column rises.
struct Operand {
  const iceberg::Field* column = nullptr;
  /// Between whole numbers: days, microseconds or unscaled decimals. Empty for the column itself.
  std::function<Int128(Int128)> function;
};

/// What each output of a plan's step is, if it is an operand.
using Operands = std::vector<std::optional<Operand>>;

std::optional<Operand> ReadOperand(const iceberg::Json& expression, const Operands& inputs);

/// A serialised value as Iceberg holds it; nothing for a type that does not prune.
std::optional<iceberg::Literal> ReadValue(const iceberg::Json& value);

/// Likewise for an expression, which must be a constant.
std::optional<iceberg::Literal> ReadConstant(const iceberg::Json& expression);

/// The least value of the column at which the operand's function reaches `result`. Nothing if
/// that is at or past an end of the years 1 to 9999, or of the 64-bit numbers.
std::optional<iceberg::Literal> FirstToReach(const Operand& operand, Int128 result);

}  // namespace podium::query
