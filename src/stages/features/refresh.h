#pragma once

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::features {

/// What `Refresh` would do if its inputs, which must exist, stayed as they are. Writes nothing.
Result<step::Work> PlanRefresh(const step::Context& context, const project::FeatureSpec& spec);

/// Brings the group's realtime and historical tables up to date in one transaction.
Result<void> Refresh(const step::Context& context, const project::FeatureSpec& spec,
                     step::Outcome& outcome);

}  // namespace podium::features
