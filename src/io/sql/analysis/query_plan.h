#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "io/sql/relation.h"
#include "io/sql/type.h"

namespace podium::sql {

enum class PlanStage {
  kBound,  ///< Names are resolved and subqueries are joins, but nothing is moved or left out.
  kOptimized,
};

/// DuckDB's logical plan for `sql`, as JSON: an object with `plans`, or with `error_message`.
Result<std::string> SerializePlan(Engine& engine, const std::string& sql, PlanStage stage);

/// Takes a table's place in a query that is planned but never run. It has no statistics, so the
/// optimiser assumes nothing of its rows. In the plan it is a table function whose first parameter
/// and first column are `marker`; `columns` follow.
Relation StandIn(const std::string& marker, const std::vector<Column>& columns);

}  // namespace podium::sql
