#pragma once

// A model cannot tell whose events it was trained on: `retain` may have dropped them since. So an
// erasure replaces every model, and a training that began before it is not published.

#include "operations/run/session.h"
#include "stages/learning/model.h"

namespace podium::operations {

/// Gives a quick model from the lake's current rows: `serving::FitInterimModel`, of a later layer.
using InterimFitter =
    std::function<Result<learning::Model>(const step::Context&, const project::RankingSpec&)>;

/// Puts an interim model in the place of each, or none where that fails. Gives their tables.
Result<std::vector<lake::TableName>> ReplaceModels(const step::Context& context,
                                                   const InterimFitter& fit);

/// A property of `meta.forgotten`, with a new value at the end of each erasure.
inline constexpr const char* kLastErasureProperty = "podium.last-erasure";

/// Names the last erasure of the session's lake, or of production's in an environment. Nothing
/// while one is unfinished.
Result<std::optional<std::string>> LastErasure(const Session& session);

}  // namespace podium::operations
