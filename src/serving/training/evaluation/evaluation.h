#pragma once

#include "operations/run/session.h"
#include "serving/training/evaluation/scoreboard.h"
#include "stages/learning/item_model.h"

namespace podium::serving {

struct EvaluationRequest {
  std::string ranking;
  std::optional<Micros> at;  ///< By default, about a horizon before the last event.
  /// The window that is scored, and training's horizon unless the ranking has its own. By default
  /// it is that, or else the one that training would choose.
  std::optional<Micros> horizon;
  size_t k = 10;
  learning::Progress progress = [](double) { return true; };
};

struct Evaluation {
  struct Share {
    std::string name;
    double share = 0;
  };

  Micros at = 0;
  Micros horizon = 0;
  int64_t users = 0;
  ListScores ranked;
  ListScores popular;
  std::vector<Share> sources;  ///< Of the hits. Both have the greatest first.
  std::vector<Share> inputs;   ///< Of the trees' gain.
  std::vector<std::string> notes;
};

/// Trains and ranks as a run at the time `at` and a server would have, and scores the lists against
/// what followed. It writes nothing.
Result<Evaluation> Evaluate(operations::Session& session, const EvaluationRequest& request);

}  // namespace podium::serving
