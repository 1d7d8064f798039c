#include "stages/learning/training/trials.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "stages/learning/metrics.h"

namespace podium::learning {
namespace {

constexpr size_t kPlacesJudged = 10;
constexpr double kStandardErrors = 2;
constexpr double kMargin = 0.05;

double NdcgOf(const Trial& trial, std::span<const double> scores) {
  std::vector<size_t> order(scores.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t row) { return scores[row]; });
  std::vector<size_t> hits;
  for (size_t place = 0; place < order.size(); ++place) {
    if (trial.list.labels[order[place]] > 0) hits.push_back(place);
  }
  return Ndcg(hits, trial.targets, kPlacesJudged);
}

}  // namespace

double TrialScores::Mean() const {
  return each.empty() ? 0 : std::accumulate(each.begin(), each.end(), 0.0) / each.size();
}

bool TrialScores::IsClearlyBelow(const TrialScores& other) const {
  if (each.size() < 2) return false;
  const double gap = other.Mean() - Mean();
  double squares = 0;
  for (const auto& [ours, theirs] : std::views::zip(each, other.each)) {
    squares += std::pow(theirs - ours - gap, 2);
  }
  const double error = std::sqrt(squares / (each.size() - 1) / each.size());
  return gap > kStandardErrors * error + kMargin * other.Mean();
}

TrialScores ScorePopularity(std::span<const Trial> trials) {
  TrialScores scores;
  scores.each.reserve(trials.size());
  for (const Trial& trial : trials) scores.each.push_back(NdcgOf(trial, trial.popularity));
  return scores;
}

Result<TrialScores> ScoreTrees(std::span<const Trial> trials, const Trees& trees,
                               std::span<const Input> inputs, const Work& work) {
  std::vector<size_t> columns;
  columns.reserve(trees.input_names().size());
  for (const std::string& name : trees.input_names()) {
    columns.push_back(std::ranges::find(inputs, name, &Input::name) - inputs.begin());
  }
  TrialScores scores{std::vector<double>(trials.size())};
  PODIUM_TRY(work.ForEach(trials.size(), [&](size_t index, size_t) {
    const LabelledList& list = trials[index].list;
    std::vector<double> rows;
    rows.reserve(list.labels.size() * columns.size());
    for (size_t row = 0; row < list.labels.size(); ++row) {
      for (const size_t column : columns) {
        rows.push_back(column < inputs.size() ? list.examples.inputs[row * inputs.size() + column]
                                              : std::numeric_limits<double>::quiet_NaN());
      }
    }
    std::vector<double> predicted(list.labels.size());
    trees.Predict(rows, predicted);
    scores.each[index] = NdcgOf(trials[index], predicted);
  }));
  return scores;
}

}  // namespace podium::learning
