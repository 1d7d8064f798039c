#pragma once

#include "serving/impressions/attribution.h"
#include "serving/impressions/rates.h"

namespace podium::serving {

/// Variants that were served in different proportions at different times cannot be pooled. So this
/// is of the impressions under the last weights that split people between variants.
struct ExperimentReport {
  struct Variant {
    std::string ranking;
    double share = 0;          ///< Of people, by those weights.
    int64_t first_people = 0;  ///< Who saw it before any other.
  };

  /// The rates if only the events of one weight are successes.
  struct Breakdown {
    double weight = 0;
    std::vector<Rate> rates;
  };

  std::string name;
  EventSource events;  ///< The same for all variants, or they could not be compared.
  std::vector<Variant> variants;
  std::vector<Rate> rates;           ///< By variant.
  std::vector<Breakdown> by_weight;  ///< Empty if successes have one weight, or very many.
  std::optional<Micros> first_impression;
  std::optional<Micros> last_impression;
  int64_t people_in_several = 0;
  int64_t impressions_without_person = 0;  ///< These two are left out of all else.
  int64_t impressions_under_other_weights = 0;
  std::optional<double> sample_ratio_p;

  [[nodiscard]] bool HasSampleRatioMismatch() const { return sample_ratio_p.value_or(1) < 0.001; }
};

/// From what the lake knew before `context.now`. It writes nothing.
Result<ExperimentReport> ReportExperiment(const step::Context& context,
                                          const project::ExperimentSpec& spec);

}  // namespace podium::serving
