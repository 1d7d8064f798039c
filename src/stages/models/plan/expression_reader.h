#pragma once

// Turns DuckDB's bound expressions back into SQL. Every cast and constant is explicit, so the SQL
// binds to the same functions again. DuckDB itself restores a call from its name and arguments,
// unless the call has data of its own; a call whose data is not known here is `kUnknown`.

#include <map>
#include <string>
#include <vector>

#include "stages/models/plan/plan.h"
#include "tables/iceberg/json.h"

namespace podium::models {

/// An instant as a TIMESTAMP. The engine's zone is UTC, and its own cast is ten times as slow.
inline constexpr const char* kDefineUtc =
    "CREATE MACRO podium_utc(instant) AS CASE WHEN isfinite(instant) "
    "THEN make_timestamp(epoch_us(instant)) ELSE instant::TIMESTAMP END";

struct Scope {
  std::vector<Expression> columns;  ///< By their place in the step's input.
  std::string clock;                ///< The text that stands for the run's clock, if any does.
  /// For a list whose order is unknown, the same list for those that only sort it.
  std::map<ColumnId, ColumnId> sortable;
  int lambda_depth = 0;
};

Expression ReadExpression(const iceberg::Json& expression, const Scope& scope);

/// A comparison, from DuckDB's name for it.
Expression Compared(Expression left, const std::string& name, Expression right);

/// The constant arguments that binding took out of an aggregate's call.
std::vector<Expression> ErasedArguments(const iceberg::Json& call);

/// Of one key of an ORDER BY, as in `Ordering`.
std::string DirectionOf(const iceberg::Json& sort);

/// Its type and a name for people.
ColumnInfo Describe(const iceberg::Json& expression);

}  // namespace podium::models
