#pragma once

// Types and constants, as DuckDB's serialised plans have them.

#include "stages/models/plan/plan.h"
#include "tables/iceberg/json.h"

namespace podium::models {

inline constexpr const char* kCannotFollow = "Podium cannot follow a part of its SQL";

ColumnInfo ReadType(const iceberg::Json& type);

/// The type of a bound expression.
iceberg::Json ResultType(const iceberg::Json& expression);

/// SQL for the value, with its exact type.
Expression ReadConstant(const iceberg::Json& value);

}  // namespace podium::models
