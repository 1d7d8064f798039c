#pragma once

// SQL for a plan's operators. Every relation here has a node's columns and `_weight`: 1 for a row
// that is there, or in a change the number of copies that come, or go if it is negative.

#include <string>
#include <vector>

#include "io/sql/relation.h"
#include "stages/models/plan/plan.h"

namespace podium::models {

/// The names of the columns, each followed by a comma.
std::string Leading(const std::vector<ColumnId>& columns);

/// A hash of the columns, as state is found by.
std::string HashOf(const std::vector<ColumnId>& columns);

/// A table node over rows of its table.
sql::Relation FromTable(const Node& node, const sql::Relation& rows, int weight = 1);

/// An operator without state over its inputs' rows, as of `clock`, which is SQL. It takes any
/// weights, except on the right of a join that is not inner. A union takes any number of inputs.
sql::Relation Apply(const Node& node, const std::vector<sql::Relation>& inputs,
                    const std::string& clock);

/// The rows of all `parts`, of which there is at least one.
sql::Relation Sum(const std::vector<ColumnId>& columns, const std::vector<sql::Relation>& parts);

sql::Relation Negated(const sql::Relation& rows);

/// One row for each set of identical ones, unless their weights cancel.
sql::Relation Consolidated(const Plan& plan, const std::vector<ColumnId>& columns,
                           const sql::Relation& rows);

/// Each row as many times as its weight, if that is positive.
sql::Relation Expanded(const sql::Relation& rows);

}  // namespace podium::models
