#include "stages/learning/metrics.h"

#include <gtest/gtest.h>

#include <array>

namespace podium::learning {
namespace {

TEST(Metrics, DiscountHitsByPlaceAndIgnoreThosePastK) {
  const std::array<size_t, 3> hits{0, 2, 10};
  EXPECT_NEAR(Ndcg(hits, 4, 10), (1 + 0.5) / (1 + 0.63093 + 0.5 + 0.43068), 1e-5);
  EXPECT_EQ(Recall(hits, 4, 10), 0.5);
}

TEST(Metrics, AFullListIsIdealHoweverManyTargetsThereAre) {
  const std::array<size_t, 2> hits{1, 0};
  EXPECT_DOUBLE_EQ(Ndcg(hits, 8, 2), 1);
  EXPECT_EQ(Recall(hits, 8, 2), 0.25);
}

TEST(Metrics, AreZeroWithoutTargets) {
  EXPECT_EQ(Ndcg({}, 0, 10), 0);
  EXPECT_EQ(Recall({}, 0, 10), 0);
}

}  // namespace
}  // namespace podium::learning
