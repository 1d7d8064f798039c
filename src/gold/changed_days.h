#pragma once

// `incremental: {by, from}`: an output day depends only on that UTC day of one input.

#include <vector>

#include "base/result.h"
#include "lake/changes.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::gold {

/// Whether `by` is a day among the model's `columns`, and `from` has a time to go by.
Result<void> BindIncremental(const stage::Context& context, const project::ModelSpec& model,
                             const std::vector<engine::Column>& columns);

/// Stages the model's rows for each day that `changes` touch, in place of the stored ones.
Result<void> RecomputeChangedDays(const stage::Context& context, const project::ModelSpec& model,
                                  const lake::Changes& changes, lake::TableWriter& table,
                                  stage::Outcome& outcome);

}  // namespace podium::gold
