#include "serving/training/evaluation/scoreboard.h"

#include <algorithm>
#include <cmath>

#include "stages/learning/metrics.h"

namespace podium::serving {

std::vector<size_t> Scoreboard::Add(std::span<const std::string_view> list,
                                    std::span<const std::string_view> targets) {
  std::vector<size_t> hits;
  for (size_t place = 0; place < list.size(); ++place) {
    listed_.emplace(list[place]);
    if (std::ranges::binary_search(targets, list[place])) hits.push_back(place);
  }
  const double ndcg = learning::Ndcg(hits, targets.size(), k_);
  ++lists_;
  recall_ += learning::Recall(hits, targets.size(), k_);
  ndcg_ += ndcg;
  ndcg_squared_ += ndcg * ndcg;
  return hits;
}

ListScores Scoreboard::Scores(const IdSet& catalogue) const {
  if (lists_ == 0) return {};
  const double ndcg = ndcg_ / lists_;
  const double spread = std::max(ndcg_squared_ - (ndcg_ * ndcg), 0.0);
  const double margin = lists_ > 1 ? 1.96 * std::sqrt(spread / (lists_ - 1) / lists_) : 1;
  const auto others = std::ranges::count_if(
      listed_, [&](const std::string& id) { return !catalogue.contains(id); });
  const auto items = static_cast<double>(std::ssize(catalogue) + others);
  return {.recall = recall_ / lists_,
          .ndcg = ndcg,
          .ndcg_interval = {std::max(ndcg - margin, 0.0), std::min(ndcg + margin, 1.0)},
          .coverage = items > 0 ? static_cast<double>(listed_.size()) / items : 0};
}

}  // namespace podium::serving
