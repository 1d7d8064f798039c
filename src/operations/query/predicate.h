#pragma once

// Reads the predicates of DuckDB's serialised plans as Iceberg's filters.

#include <functional>
#include <optional>
#include <vector>

#include "tables/iceberg/filter.h"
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

/// A filter that passes at least the rows for which a plan's predicate is true. Whatever part of
/// the predicate it cannot follow passes every row.
iceberg::Filter ReadPredicate(const iceberg::Json& predicate, const Operands& inputs);

}  // namespace podium::query
