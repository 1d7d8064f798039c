#pragma once

#include <string>
#include <vector>

#include "stages/models/plan/plan.h"

namespace podium::models {

/// How each part of a plan follows changes, for people, from its tables up.
std::vector<std::string> DescribeSteps(const Plan& plan);

}  // namespace podium::models
