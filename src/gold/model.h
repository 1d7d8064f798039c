#pragma once

#include <vector>

#include "base/result.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::gold {

/// The columns that a model stores, from inputs that the engine already knows. Reads no rows.
/// Errors are kInvalidProject.
Result<std::vector<engine::Column>> Bind(const stage::Context& context,
                                         const project::ModelSpec& model);

/// What `Refresh` would do if its inputs, which must exist, stayed as they are. Writes nothing.
Result<stage::Work> PlanRefresh(const stage::Context& context, const project::ModelSpec& model);

/// Brings a model of silver or gold up to date. A view is only checked.
Result<void> Refresh(const stage::Context& context, const project::ModelSpec& model,
                     stage::Outcome& outcome);

}  // namespace podium::gold
