#pragma once

// The steps of DuckDB's plans that become groups.

#include <string>

#include "stages/models/plan/builder.h"

namespace podium::models {

/// It gives its keys, then its aggregates, then its calls of GROUPING.
StepRows ReadAggregate(Builder& builder, const iceberg::Json& step, StepRows input);

/// UNION ALL, EXCEPT or INTERSECT. A plain UNION is a DISTINCT above the first.
StepRows ReadSetOperation(Builder& builder, const iceberg::Json& step,
                          const std::vector<StepRows>& sides);

/// Adds a count of the rows, or of the values of `column`, to a group.
ColumnId Count(Builder& builder, Node& group, std::optional<ColumnId> column = {});

/// Whether an aggregate's result depends on the order of its rows.
bool NeedsOrder(const std::string& function);

Obstacle LacksOrder(const std::string& function);

}  // namespace podium::models
