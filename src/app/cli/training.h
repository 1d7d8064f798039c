#pragma once

// What the commands that train share.

#include "app/cli/command.h"
#include "serving/training/training_plan.h"

namespace podium::cli {

/// Carries the plan out with a progress bar, and tells `health` and `on_failure` of a failure.
/// If it has work, no session may be open.
std::vector<serving::RankingReport> TrainAndAnnounce(const Common& common,
                                                     const serving::TrainingPlan& plan);

}  // namespace podium::cli
