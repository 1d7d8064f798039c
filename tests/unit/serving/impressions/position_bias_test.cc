#include "serving/impressions/position_bias.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace podium::serving {
namespace {

constexpr uint32_t kListLength = 15;

/// Lists that mostly have the better items first, where item N has an appeal of `0.8 - 0.04 N`.
std::vector<Exposure> Simulate(int lists, double (*looks_at)(uint32_t position)) {
  std::mt19937 dice(17);
  std::vector<Exposure> exposures;
  exposures.reserve(size_t{kListLength} * kListLength);
  for (uint32_t cell = 0; cell < kListLength * kListLength; ++cell) {
    exposures.push_back({cell / kListLength, (cell % kListLength) + 1});
  }
  std::array<uint32_t, kListLength> items{};
  std::array<double, kListLength> guesses{};
  std::ranges::iota(items, 0U);
  for (int list = 0; list < lists; ++list) {
    for (const uint32_t item : items) guesses[item] = std::normal_distribution<>(item, 3)(dice);
    std::ranges::sort(items, {}, [&](uint32_t item) { return guesses[item]; });
    for (uint32_t place = 0; place < kListLength; ++place) {
      Exposure& exposure = exposures[(items[place] * kListLength) + place];
      ++exposure.shown;
      const double chance = (0.8 - (0.04 * items[place])) * looks_at(place + 1);
      exposure.chosen += std::bernoulli_distribution(chance)(dice) ? 1 : 0;
    }
  }
  return exposures;
}

TEST(PositionBias, IsFoundAndClipped) {
  const std::vector<double> found =
      InversePropensities(Simulate(20'000, [](uint32_t position) { return 1.0 / position; }));
  for (uint32_t position = 1; position <= kListLength; ++position) {
    const double truth = std::min<double>(position, kGreatestCorrection);
    EXPECT_NEAR(found[position - 1], truth, 0.1 * truth) << position;
  }
  EXPECT_TRUE(std::ranges::is_sorted(found));
}

TEST(PositionBias, GoodItemsAtTheTopAreNoBias) {
  EXPECT_LT(InversePropensities(Simulate(20'000, [](uint32_t) { return 1.0; })).back(), 1.1);
}

TEST(PositionBias, OneClickSaysLittle) {
  const std::vector<Exposure> exposures = {{0, 1, 10, 1}, {1, 2, 10, 0}, {2, 3, 10, 0}};
  EXPECT_LT(InversePropensities(exposures).back(), 1.3);
}

}  // namespace
}  // namespace podium::serving
