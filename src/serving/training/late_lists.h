#pragma once

#include "serving/groups/group.h"
#include "serving/training/past_group.h"
#include "stages/learning/train.h"

namespace podium::serving {

/// Rewrites the inputs that come from the ranking's feature groups, so that they are as of each
/// list's own time. They are the last of each row's `width`. It sweeps each group once.
Result<void> RewriteGroupInputs(const step::Context& context, const project::RankingSpec& spec,
                                PastGroups& groups, std::span<learning::LabelledList* const> lists,
                                size_t width, int threads);

/// A row of the values in `count` of a batch's columns, from `first` on.
RowPtr ReadRow(const sql::Batch& batch, size_t row, size_t first, size_t count);

}  // namespace podium::serving
