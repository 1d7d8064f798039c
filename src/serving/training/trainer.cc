#include "serving/training/trainer.h"

#include "io/sql/executor.h"
#include "serving/training/training_data.h"

namespace podium::serving {

Result<TrainingResult> TrainRanking(const step::Context& context, const project::RankingSpec& spec,
                                    const TrainingRun& run) {
  const sql::EmbeddedScope here(context.engine());
  const std::unique_ptr<TrainingData> data = PODIUM_TRY(TrainingData::Load(context, spec));
  learning::TrainOptions& options = data->options;
  options.fits_trees = !spec.model && !run.is_only_popular;
  options.progress = run.progress;
  options.in_service = run.in_service;
  if (run.threads > 0) options.budget.threads = run.threads;
  // The least budget keeps the items and their neighbours few, and so the fit short.
  if (run.is_only_popular) options.budget.bytes = 0;
  if (!run.is_only_popular) PODIUM_TRY(data->LoadFeedback());

  TrainingResult result;
  result.trained = PODIUM_TRY(learning::Train(data->interactions, *data, options));
  if (run.is_only_popular) {
    if (!spec.model) result.trained.model.why_popular = "its model is still being trained";
    return result;
  }
  result.notes = PODIUM_TRY(data->Notes());
  return result;
}

}  // namespace podium::serving
