#pragma once

// `Validate`'s checks of rankings and experiments. What reads a table whose columns are not in
// `known` is checked when it is first used.

#include "operations/run/stages.h"

namespace podium::operations {

/// Before the history group is bound, whose errors would show SQL that no user wrote.
Result<void> ValidateLearning(const step::Context& context, const project::FeatureSpec& history,
                              const ColumnsByTable& known);

/// The engine knows the tables of `known`.
Result<void> ValidateRankings(const step::Context& context, const ColumnsByTable& known);

}  // namespace podium::operations
