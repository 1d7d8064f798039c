#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"

namespace podium::serving {

using IdSet = boost::unordered_flat_set<std::string, TextHash, std::equal_to<>>;

/// How good some users' lists are. The first three are means over those users.
struct ListScores {
  double recall = 0;
  double ndcg = 0;
  std::pair<double, double> ndcg_interval;  ///< At 95%.
  double coverage = 0;                      ///< The share of the items that is in any list.
};

/// Adds up lists of at most `k` items.
class Scoreboard {
 public:
  explicit Scoreboard(size_t k) : k_(k) {}

  /// `targets` are distinct, and in order. Gives the places of the hits.
  std::vector<size_t> Add(std::span<const std::string_view> list,
                          std::span<const std::string_view> targets);

  /// An item that is listed counts as one of the `catalogue`.
  [[nodiscard]] ListScores Scores(const IdSet& catalogue) const;

 private:
  size_t k_;
  double lists_ = 0;
  double recall_ = 0;
  double ndcg_ = 0;
  double ndcg_squared_ = 0;
  IdSet listed_;
};

}  // namespace podium::serving
