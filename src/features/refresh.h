#pragma once

#include "base/result.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::features {

/// What `Refresh` would do if its inputs, which must exist, stayed as they are. Writes nothing.
Result<stage::Work> PlanRefresh(const stage::Context& context, const project::FeatureSpec& spec);

/// Brings the group's realtime and historical tables up to date in one transaction.
Result<void> Refresh(const stage::Context& context, const project::FeatureSpec& spec,
                     stage::Outcome& outcome);

}  // namespace podium::features
