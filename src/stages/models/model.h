#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::models {

/// The columns that a model stores, from inputs that the engine already knows. Reads no rows,
/// and makes the model known too, with none. Errors are kInvalidProject.
Result<std::vector<sql::Column>> Bind(const step::Context& context,
                                      const project::ModelSpec& model);

/// What `Refresh` would do after the `changing` inputs have changed. All inputs must exist. Writes
/// nothing.
Result<step::Work> PlanRefresh(const step::Context& context, const project::ModelSpec& model,
                               const std::vector<lake::TableName>& changing = {});

/// The reason that a plan gives for them.
std::string WillChange(const std::vector<lake::TableName>& changing);

/// The `definition` in the checkpoint of a table that the model made.
std::string DefinitionHash(const project::ModelSpec& model);

/// Removes the state of each table that is no longer a model, or whose inputs have lost the
/// snapshots that it read. No run would use it, and it may hold rows that `retain` has dropped.
void DropUnusedStates(const step::Context& context);

/// Brings a model of silver or gold up to date.
Result<void> Refresh(const step::Context& context, const project::ModelSpec& model,
                     step::Outcome& outcome);

}  // namespace podium::models
