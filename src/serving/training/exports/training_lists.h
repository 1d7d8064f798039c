#pragma once

#include "serving/training/exports/spool.h"
#include "stages/step/context.h"

namespace podium::serving {

/// The lists to which training fits the trees of a ranking with `learn`, at `context.now`: `list`,
/// `user_id`, `item_id`, `time`, `label`, `position` and the inputs. A list's rows are together.
Result<Export> ExportTrainingLists(const step::Context& context, const project::RankingSpec& spec);

}  // namespace podium::serving
