#include "app/cli/training.h"

#include <algorithm>

#include "app/cli/output/progress_display.h"

namespace podium::cli {

std::vector<serving::RankingReport> TrainAndAnnounce(const Common& common,
                                                     const serving::TrainingPlan& plan) {
  ProgressDisplay display;
  std::vector<serving::RankingReport> reports = serving::CarryOut(plan, common.wait, display);
  const auto learners = std::ranges::count_if(
      plan.project.rankings, [](const auto& spec) { return spec.learn.has_value(); });
  if (const Result<void> trained = serving::FailureAmong(reports); !trained) {
    RaiseAlert(common.where, operations::Task::kTraining, trained.error());
  } else if (std::ssize(reports) == learners) {
    operations::MarkTask(common.where, operations::Task::kTraining, false);
  }
  return reports;
}

}  // namespace podium::cli
