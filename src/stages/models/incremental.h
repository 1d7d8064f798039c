#pragma once

// `incremental: {by, from}`: the output for one day, or one key, depends only on the rows of one
// input that have it.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"
#include "tables/lake/changes.h"

namespace podium::models {

/// Whether `by` is a day among the model's `columns` and `from` has a time, or both have it as a
/// key.
Result<void> BindIncremental(const step::Context& context, const project::ModelSpec& model,
                             const std::vector<sql::Column>& columns);

/// Why the model's SQL does not prove its `incremental`; nothing if it does. Its inputs must exist,
/// and the engine must be told them anew afterwards.
Result<std::optional<std::string>> WhyNotIncremental(const step::Context& context,
                                                     const project::ModelSpec& model);

/// Stages the model's `rows` for each day or key that `changes` touch, in place of the stored ones.
Result<void> RecomputeChanges(const step::Context& context, const project::ModelSpec& model,
                              const sql::Relation& rows, const lake::Changes& changes,
                              lake::TableWriter& table, step::Outcome& outcome);

}  // namespace podium::models
