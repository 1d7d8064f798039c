#pragma once

// What keeps a plan from being followed, or from being worth it. Each is empty if nothing does.

#include "stages/models/plan/plan.h"

namespace podium::models {

Obstacle FindObstacle(const Plan& plan);

/// Whether only projections and filters read the clock.
bool FollowsClock(const Plan& plan);

/// Why a new clock would change any of its inputs' rows.
Obstacle FindClockObstacle(const Plan& plan);

}  // namespace podium::models
