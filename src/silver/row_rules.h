#pragma once

#include <string>
#include <vector>

#include "silver/plan.h"

namespace podium::silver {

/// A reason to quarantine a row that has been cast. The SQL sees the declared and bronze columns,
/// and `_is_delete` and `_is_selected`, which are null where their predicate raised an error.
struct RowRule {
  std::string name;       ///< For the `rule` column.
  std::string is_broken;  ///< A predicate.
  std::string reason;     ///< A text expression.
};

/// In the order in which they are tried.
std::vector<RowRule> RowRules(engine::Engine& engine, const Plan& plan);

/// The reason for a row on which a user's SQL raised an error.
std::string FailsOnThisRow(const project::Sql& sql);

}  // namespace podium::silver
