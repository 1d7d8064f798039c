#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::gold {

/// The columns that a model stores, from inputs that the engine already knows. Reads no rows,
/// and makes the model known too, with none. Errors are kInvalidProject.
Result<std::vector<engine::Column>> Bind(const stage::Context& context,
                                         const project::ModelSpec& model);

/// What `Refresh` would do after the `changing` inputs have changed. All inputs must exist. Writes
/// nothing.
Result<stage::Work> PlanRefresh(const stage::Context& context, const project::ModelSpec& model,
                                const std::vector<lake::TableName>& changing = {});

/// The reason that a plan gives for them.
std::string WillChange(const std::vector<lake::TableName>& changing);

/// Brings a model of silver or gold up to date.
Result<void> Refresh(const stage::Context& context, const project::ModelSpec& model,
                     stage::Outcome& outcome);

}  // namespace podium::gold
