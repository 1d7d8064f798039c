#pragma once

// Which of the labels' columns stand for the parts of a request.

#include "stages/features/context/context_types.h"
#include "stages/features/training/training_set.h"

namespace podium::serving {

/// An id of a request, and the feature group that a ranking reads by it.
struct LabelRole {
  std::string name;                      ///< `user`, `item`, or a name under `with`.
  const features::Plan* plan = nullptr;  ///< Null for a user or an item without a group.
  const sql::Column* ids = nullptr;      ///< Of the labels. Only a `with` group may lack one.
};

/// Sets each role's `ids`. kUsage if the user or the item has none.
Result<void> MatchRoles(const project::RankingSpec& spec, const std::vector<sql::Column>& columns,
                        const features::TrainingOptions& options, std::span<LabelRole> roles);

/// SQL for a label's `context` as JSON, from the columns `FIELD` or `context.FIELD`. It adds the
/// fields that have neither to `missing`.
std::string ContextOfLabel(const features::StoredLabels& labels,
                           const std::vector<features::ContextField>& fields,
                           std::vector<std::string>& missing);

}  // namespace podium::serving
