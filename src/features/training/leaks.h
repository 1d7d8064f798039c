#pragma once

#include "base/result.h"
#include "features/plan.h"

namespace podium::features {

/// An error if the group reads a table without history, whose values are today's at every time.
Result<void> RefuseUnversioned(const project::Project& project, const Plan& plan);

}  // namespace podium::features
