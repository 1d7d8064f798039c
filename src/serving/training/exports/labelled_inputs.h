#pragma once

#include "serving/training/exports/spool.h"
#include "stages/features/training/training_set.h"

namespace podium::serving {

/// Each label once, in order, with its own columns and the inputs that the ranking's groups and
/// `inputs` give as of its time. The keys of `options.entity_columns` are `user`, `item`, names
/// under `with`, or their groups' names. `options.groups` is not read.
Result<Export> ExportLabelledInputs(const step::Context& context, const project::RankingSpec& spec,
                                    const features::Labels& labels,
                                    const features::TrainingOptions& options);

}  // namespace podium::serving
