#pragma once

#include "stages/learning/training/lists.h"

namespace podium::learning {

/// NDCG@10, for each of some trials.
struct TrialScores {
  std::vector<double> each;

  [[nodiscard]] double Mean() const;

  /// Whether it is below `other`, on the same trials, by more than chance and a small margin.
  [[nodiscard]] bool IsClearlyBelow(const TrialScores& other) const;
};

TrialScores ScorePopularity(std::span<const Trial> trials);

/// The trials' rows have `inputs`. The trees find theirs by name, and get NaN for any other.
Result<TrialScores> ScoreTrees(std::span<const Trial> trials, const Trees& trees,
                               std::span<const Input> inputs, const Work& work);

}  // namespace podium::learning
