#pragma once

// The parts of planning that a replay needs for a table's earlier definition. See plan.cc.

#include <map>
#include <string>

#include "stages/silver/plan.h"

namespace podium::silver {

/// Raised when a fix changes what the same definition gives, so that tables are rebuilt. See also
/// `MayHaveWrongRows`.
inline constexpr int kRulesVersion = 2;

/// What `Plan::Fingerprint` gave under those rules.
std::string FingerprintUnder(const Plan& plan, int rules_version);

/// A plan as far as its `base_columns`: enough to judge rows, and to resolve their keys.
Result<Plan> PlanRows(sql::Engine& engine, const project::SilverSpec& spec,
                      const project::BronzeSpec& source,
                      const std::map<std::string, values::UnreadField>& unread);

}  // namespace podium::silver
