#pragma once

// The statistics of an experiment. One person's requests are alike, so the person is the unit.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace podium::serving {

/// What one person got from one variant.
struct Tally {
  int64_t person = 0;
  size_t variant = 0;
  int64_t impressions = 0;
  int64_t successes = 0;  ///< Among those.
};

struct Estimate {
  struct Interval {
    double low = 0;
    double high = 0;
  };

  double value = 0;
  std::optional<Interval> interval;  ///< At 95%. It takes two people.
};

struct Rate {
  int64_t people = 0;
  int64_t impressions = 0;
  int64_t successes = 0;
  std::optional<Estimate> rate;        ///< Successes per impression, if there are impressions.
  std::optional<Estimate> difference;  ///< From the first variant's.
};

/// One for each variant. `tallies` are in order of person and variant.
///
/// A rate's variance comes from the delta method over people. Its interval is Wilson's, with
/// Student's t, for as many independent impressions as would give that variance. A difference
/// combines two intervals as Newcombe does, with the correlation from people who saw both.
std::vector<Rate> CompareRates(std::span<const Tally> tallies, size_t variants);

/// The p-value of Pearson's test that `counts` were drawn with these shares, which add up to 1.
/// Nothing if they are too few for it.
std::optional<double> TestSampleRatio(std::span<const int64_t> counts,
                                      std::span<const double> shares);

}  // namespace podium::serving
