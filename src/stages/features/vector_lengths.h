#pragma once

#include "stages/features/plan.h"

namespace podium::features {

/// kCheckFailed if a value that a ranking searches with `nearest` would be published with lists of
/// several lengths. It reads only the added rows while they have the length of the others. As a
/// SELECT under `checks` it would read all rows, and keep the group out of the hot path.
Result<void> CheckVectorLengths(const step::Context& context, const Plan& plan,
                                lake::TableWriter& realtime);

}  // namespace podium::features
