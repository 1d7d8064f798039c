#pragma once

#include "stages/models/plan/plan.h"

namespace podium::models {

/// Sets `plan.nodes` to those that its outputs need of `root`, each with only the columns that are
/// read. A change to any other column then cancels out.
void Prune(const NodePtr& root, Plan& plan);

}  // namespace podium::models
