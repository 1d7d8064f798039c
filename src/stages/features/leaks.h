#pragma once

#include "base/result.h"
#include "stages/features/plan.h"

namespace podium::features {

/// An error if the group copies from a table without history, or copies a column that tells what
/// happened after its version.
Result<void> RefuseUnversioned(const Plan& plan);

}  // namespace podium::features
