#include "serving/impressions/rates.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace podium::serving {
namespace {

/// People who make one request each, of whom `successes` succeed.
void AddPeople(std::vector<Tally>& tallies, size_t variant, int people, int successes) {
  for (int i = 0; i < people; ++i) {
    tallies.push_back({std::ssize(tallies), variant, 1, i < successes ? 1 : 0});
  }
}

// Newcombe's score interval for 56/70 - 48/80 is 0.0524 to 0.3339. That
// takes the normal quantile, where Student's is about 2% greater.
TEST(Rates, WithOneRequestEachAreNewcombes) {
  std::vector<Tally> tallies;
  AddPeople(tallies, 0, 80, 48);
  AddPeople(tallies, 1, 70, 56);
  const Estimate difference = *CompareRates(tallies, 2)[1].difference;
  EXPECT_NEAR(difference.value, 0.2, 1e-12);
  EXPECT_NEAR(difference.interval->low, 0.0524, 0.005);
  EXPECT_NEAR(difference.interval->high, 0.3339, 0.005);
}

TEST(Rates, NoSuccessIsNoCertaintyAndOnePersonGivesNoInterval) {
  std::vector<Tally> tallies;
  tallies.reserve(21);
  for (int person = 0; person < 20; ++person) tallies.push_back({person, 0, 1000, 0});
  tallies.push_back({20, 1, 1000, 500});
  const std::vector<Rate> rates = CompareRates(tallies, 3);
  EXPECT_EQ(rates[0].rate->interval->low, 0);
  EXPECT_GT(rates[0].rate->interval->high, 3.0 / 20);
  EXPECT_FALSE(rates[1].rate->interval);
  EXPECT_FALSE(rates[1].difference->interval);
  EXPECT_FALSE(rates[2].rate);
}

TEST(Rates, IntervalsCoverTheTruthWhenPeopleDifferAndSomeSeeBothVariants) {
  constexpr int kTrials = 2000;
  std::mt19937 dice(17);
  std::geometric_distribution<int64_t> further_requests(0.05);
  int rates_covered = 0;
  int differences_covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Tally> tallies;
    for (int person = 0; person < 300; ++person) {
      const double eagerness = dice() % 4 == 0 ? 0.65 : 0.05;  // 0.2 on average.
      const size_t own = dice() % 2;
      const bool sees_both = dice() % 2 == 0;
      for (const size_t variant : {0, 1}) {
        if (variant != own && !sees_both) continue;
        const int64_t requests = 1 + further_requests(dice);
        tallies.push_back({person, variant, requests,
                           std::binomial_distribution<int64_t>(requests, eagerness)(dice)});
      }
    }
    const Rate rate = CompareRates(tallies, 2)[1];
    rates_covered += rate.rate->interval->low <= 0.2 && 0.2 <= rate.rate->interval->high ? 1 : 0;
    const Estimate::Interval difference = *rate.difference->interval;
    differences_covered += difference.low <= 0 && 0 <= difference.high ? 1 : 0;
  }
  EXPECT_NEAR(rates_covered, 0.95 * kTrials, 0.015 * kTrials);
  EXPECT_NEAR(differences_covered, 0.95 * kTrials, 0.015 * kTrials);
}

TEST(SampleRatio, IsPearsonsTest) {
  // The statistic is 4, which is two standard deviations.
  EXPECT_NEAR(*TestSampleRatio(std::array<int64_t, 3>{60, 0, 40}, std::array{0.5, 0.0, 0.5}),
              0.0455, 1e-4);
  EXPECT_FALSE(TestSampleRatio(std::array<int64_t, 2>{8, 2}, std::array{0.99, 0.01}));
}

}  // namespace
}  // namespace podium::serving
