#pragma once

#include <cstdint>
#include <string>

#include "stages/models/locality/lineage.h"

namespace podium::models::locality {

/// The input, as its `sql::StandIn` shows in a plan.
struct Input {
  std::string marker;
  int64_t column = 0;  ///< The one that gives the grain.
  Grain::Kind kind = Grain::Kind::kDay;
};

/// Follows the grain from the input up through a plan that has not been optimised.
Proof FollowPlan(const iceberg::Json& plan, const Input& input);

}  // namespace podium::models::locality
