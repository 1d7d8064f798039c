#include "serving/impressions/rates.h"

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace podium::serving {
namespace {

/// Below this many expected in a variant, Pearson's test raises false alarms.
constexpr double kLeastExpected = 5;

/// Sums over one variant's people. A residual is a person's part in the rate's error.
struct Spread {
  double residuals_squared = 0;
  double residuals_times_first = 0;  ///< Times the same person's in the first variant.
  double impressions_squared = 0;
};

std::vector<Spread> Spreads(std::span<const Tally> tallies, std::span<const Rate> rates) {
  std::vector<Spread> spreads(rates.size());
  std::optional<int64_t> person;
  double in_first = 0;
  for (const Tally& tally : tallies) {
    const Rate& rate = rates[tally.variant];
    const auto impressions = static_cast<double>(tally.impressions);
    const double residual =
        (static_cast<double>(tally.successes) - (rate.rate->value * impressions)) /
        static_cast<double>(rate.impressions);
    if (person != tally.person) in_first = tally.variant == 0 ? residual : 0;
    person = tally.person;
    Spread& spread = spreads[tally.variant];
    spread.residuals_squared += residual * residual;
    spread.residuals_times_first += residual * in_first;
    spread.impressions_squared += impressions * impressions;
  }
  return spreads;
}

Estimate::Interval IntervalOf(const Rate& rate, const Spread& spread) {
  const double p = rate.rate->value;
  const auto people = static_cast<double>(rate.people);
  const auto impressions = static_cast<double>(rate.impressions);
  const double variance = spread.residuals_squared * people / (people - 1);
  // At 0 and 1 nothing shows how alike a person's requests are, so they count as wholly alike.
  double size = impressions * impressions / spread.impressions_squared;
  if (p > 0 && p < 1)
    size = variance > 0 ? std::min(p * (1 - p) / variance, impressions) : impressions;
  const double t = boost::math::quantile(boost::math::students_t(people - 1), 0.975);
  const double pull = t * t / size;
  const double center = (p + (pull / 2)) / (1 + pull);
  const double reach = std::sqrt((pull * p * (1 - p)) + (pull * pull / 4)) / (1 + pull);
  return {std::clamp(center - reach, 0.0, p), std::clamp(center + reach, p, 1.0)};
}

Estimate Difference(const Estimate& rate, const Estimate& first, double correlation) {
  const double value = rate.value - first.value;
  if (!rate.interval || !first.interval) return {value};
  const auto combine = [&](double a, double b) {
    return std::sqrt(std::max(0.0, (a * a) + (b * b) - (2 * correlation * a * b)));
  };
  const double below = combine(rate.value - rate.interval->low, first.interval->high - first.value);
  const double above = combine(rate.interval->high - rate.value, first.value - first.interval->low);
  return {value, Estimate::Interval{value - below, value + above}};
}

}  // namespace

std::vector<Rate> CompareRates(std::span<const Tally> tallies, size_t variants) {
  std::vector<Rate> rates(variants);
  for (const Tally& tally : tallies) {
    Rate& rate = rates[tally.variant];
    ++rate.people;
    rate.impressions += tally.impressions;
    rate.successes += tally.successes;
    rate.rate = {static_cast<double>(rate.successes) / static_cast<double>(rate.impressions)};
  }
  const std::vector<Spread> spreads = Spreads(tallies, rates);
  for (size_t i = 0; i < variants; ++i) {
    if (rates[i].people > 1) rates[i].rate->interval = IntervalOf(rates[i], spreads[i]);
    if (i == 0 || !rates[i].rate || !rates[0].rate) continue;
    const double scale = std::sqrt(spreads[i].residuals_squared * spreads[0].residuals_squared);
    rates[i].difference = Difference(*rates[i].rate, *rates[0].rate,
                                     scale > 0 ? spreads[i].residuals_times_first / scale : 0);
  }
  return rates;
}

std::optional<double> TestSampleRatio(std::span<const int64_t> counts,
                                      std::span<const double> shares) {
  const auto total = static_cast<double>(std::reduce(counts.begin(), counts.end()));
  double statistic = 0;
  int freedom = -1;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (shares[i] == 0) continue;
    const double expected = total * shares[i];
    if (expected < kLeastExpected) return std::nullopt;
    statistic += std::pow(static_cast<double>(counts[i]) - expected, 2) / expected;
    ++freedom;
  }
  if (freedom < 1) return std::nullopt;
  return boost::math::cdf(boost::math::complement(boost::math::chi_squared(freedom), statistic));
}

}  // namespace podium::serving
