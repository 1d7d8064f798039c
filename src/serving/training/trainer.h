#pragma once

#include "stages/learning/train.h"
#include "stages/step/context.h"

namespace podium::serving {

struct TrainingRun {
  learning::ModelPtr in_service;  ///< May be null.
  learning::Progress progress = [](double) { return true; };
  int threads = 0;               ///< With 0, as many as cores and memory allow.
  bool is_only_popular = false;  ///< For a quick first model, until there is a better one.
};

struct TrainingResult {
  learning::Trained trained;
  std::vector<std::string> notes;  ///< For users to read.
};

/// Trains a ranking that has `learn` on what the lake knew at `context.now`, within
/// `memory_limit`. It writes nothing, and needs no lock.
Result<TrainingResult> TrainRanking(const step::Context& context, const project::RankingSpec& spec,
                                    const TrainingRun& run);

}  // namespace podium::serving
