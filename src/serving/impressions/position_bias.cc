#include "serving/impressions/position_bias.h"

#include <algorithm>

namespace podium::serving {
namespace {

constexpr int kFittingRounds = 100;

/// Each estimate starts as if so many clicks had shown it to be average.
constexpr double kItemPriorClicks = 1;
constexpr double kPositionPriorClicks = 5;

/// A factor of the chance of a click.
struct Factor {
  double clicks = 0;
  double expected = 0;  ///< If the factor were 1.

  [[nodiscard]] double value() const { return clicks / expected; }
};

/// The falling sequence that fits best, by pooling adjacent violators.
std::vector<double> Falling(std::span<const Factor> factors) {
  struct Pool {
    Factor factor;
    size_t size;
  };
  std::vector<Pool> pools;
  for (const Factor& factor : factors) {
    Pool pool{factor, 1};
    for (; !pools.empty() && pools.back().factor.value() < pool.factor.value(); pools.pop_back()) {
      pool.factor.clicks += pools.back().factor.clicks;
      pool.factor.expected += pools.back().factor.expected;
      pool.size += pools.back().size;
    }
    pools.push_back(pool);
  }
  std::vector<double> values;
  for (const Pool& pool : pools) values.insert(values.end(), pool.size, pool.factor.value());
  return values;
}

}  // namespace

std::vector<double> InversePropensities(std::span<const Exposure> exposures) {
  size_t item_count = 0;
  size_t depth = 0;
  Factor overall;
  for (const Exposure& exposure : exposures) {
    item_count = std::max<size_t>(item_count, exposure.item + 1);
    depth = std::max<size_t>(depth, exposure.position);
    overall.clicks += exposure.chosen;
    overall.expected += exposure.shown;
  }
  std::vector<double> looked_at(depth, 1);
  if (overall.clicks == 0) return looked_at;

  std::vector<Factor> items(item_count, {1, 1});
  std::vector<Factor> positions;
  for (int round = 0; round < kFittingRounds; ++round) {
    positions.assign(depth, {kPositionPriorClicks, kPositionPriorClicks});
    for (const auto& [item, position, shown, chosen] : exposures) {
      positions[position - 1].clicks += chosen;
      positions[position - 1].expected += shown * overall.value() * items[item].value();
    }
    looked_at = Falling(positions);
    items.assign(item_count, {kItemPriorClicks, kItemPriorClicks});
    for (const auto& [item, position, shown, chosen] : exposures) {
      items[item].clicks += chosen;
      items[item].expected += shown * overall.value() * looked_at[position - 1];
    }
  }
  const double top = looked_at.front();
  for (double& value : looked_at) value = std::min(top / value, kGreatestCorrection);
  return looked_at;
}

}  // namespace podium::serving
