#pragma once

// What a group keeps of each aggregate. Most keep sums, to which a change simply adds. Doubles are
// summed in fixed point, so that no order of additions and removals loses a digit.

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "stages/models/plan/plan.h"

namespace podium::models {

/// One column of a group's state. All but `name` and `type` are SQL.
struct Partial {
  std::string name;
  std::string type;
  std::string of_rows;  ///< An aggregate of the group's rows.
  /// Select items over the group's weighted changes, each followed by a comma.
  std::string of_changes;
  std::string merged;  ///< Over `_old`, the state, and `_new`, those items. Either may be null.
};

struct AggregateState {
  std::vector<Partial> partials;
  std::string result;  ///< Over the partials.
  /// Over `_old` and `_new`: whether the group must be computed from its rows. Empty if never.
  std::string is_stale;
};

/// The number of a group's rows, `_rows`.
Partial RowCount();

AggregateState StateOf(const Plan& plan, const Definition& aggregate);

/// Defines the functions that a plan's SQL calls, once for each engine.
Result<void> DefinePlanFunctions(sql::Engine& engine);

}  // namespace podium::models
