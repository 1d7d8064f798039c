#pragma once

#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

enum class PlanStage {
  kBound,  ///< Names are resolved and subqueries are joins, but nothing is moved or left out.
  kOptimized,
};

/// DuckDB's logical plan for `sql`, as JSON: an object with `plans`, or with `error_message`.
Result<std::string> SerializePlan(Engine& engine, const std::string& sql, PlanStage stage);

}  // namespace podium::sql
