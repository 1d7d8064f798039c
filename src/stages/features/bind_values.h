#pragma once

#include <vector>

#include "base/result.h"
#include "stages/features/plan.h"

namespace podium::features {

/// Fills the plan's program, `inputs`, `read` and `measured`. `columns` are its source's.
Result<void> BindAggregates(sql::Engine& engine, const std::vector<sql::Column>& columns,
                            Plan& plan);

/// Fills `derived` and `values`, once it has those and `attributes`.
Result<void> BindDerived(sql::Engine& engine, Plan& plan);

}  // namespace podium::features
