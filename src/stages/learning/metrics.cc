#include "stages/learning/metrics.h"

#include <algorithm>
#include <cmath>

namespace podium::learning {

double Ndcg(std::span<const size_t> hit_places, size_t targets, size_t k) {
  const auto gain_at = [](size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double gain = 0;
  for (const size_t place : hit_places) gain += place < k ? gain_at(place) : 0;
  double ideal = 0;
  for (size_t place = 0; place < std::min(targets, k); ++place) ideal += gain_at(place);
  return ideal > 0 ? gain / ideal : 0;
}

double Recall(std::span<const size_t> hit_places, size_t targets, size_t k) {
  const auto hits = std::ranges::count_if(hit_places, [&](size_t place) { return place < k; });
  return targets > 0 ? static_cast<double>(hits) / static_cast<double>(targets) : 0;
}

}  // namespace podium::learning
