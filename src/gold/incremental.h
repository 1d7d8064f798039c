#pragma once

// `incremental: {by, from}`: the output for one day, or one key, depends only on the rows of one
// input that have it.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/changes.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::gold {

/// Whether `by` is a day among the model's `columns` and `from` has a time, or both have it as a
/// key.
Result<void> BindIncremental(const stage::Context& context, const project::ModelSpec& model,
                             const std::vector<engine::Column>& columns);

/// Why the model's SQL does not prove its `incremental`; nothing if it does. Its inputs must exist,
/// and the engine must be told them anew afterwards.
Result<std::optional<std::string>> WhyNotIncremental(const stage::Context& context,
                                                     const project::ModelSpec& model);

/// Stages the model's `rows` for each day or key that `changes` touch, in place of the stored ones.
Result<void> RecomputeChanges(const stage::Context& context, const project::ModelSpec& model,
                              const std::string& rows, const lake::Changes& changes,
                              lake::TableWriter& table, stage::Outcome& outcome);

}  // namespace podium::gold
