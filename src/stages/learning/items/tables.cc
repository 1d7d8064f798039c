#include "stages/learning/items/tables.h"

#include <algorithm>

namespace podium::learning {
namespace {

constexpr double kStrengthPower = 0.5;
constexpr double kPriorPower = 0.25;

}  // namespace

float Scales::StrengthOf(double sum) const {
  if (sum == weight) return 1;
  if (!(sum > 0)) return 0;
  const double ratio = std::clamp(sum / weight, 0.01, 100.0);
  return static_cast<float>(std::pow(std::log2(1 + ratio), kStrengthPower));
}

Neighbours Neighbours::From(std::span<const std::vector<Neighbour>> lists) {
  Neighbours joined;
  joined.ends.reserve(lists.size());
  uint32_t count = 0;
  for (const auto& list : lists) joined.ends.push_back(count += list.size());
  joined.all.reserve(count);
  for (const auto& list : lists) joined.all.append_range(list);
  return joined;
}

void KeepStrongest(std::vector<Neighbour>& list, size_t count) {
  if (list.size() > count) {
    std::ranges::nth_element(list, list.begin() + count, [](Neighbour left, Neighbour right) {
      return std::pair(-std::abs(left.weight), left.item) <
             std::pair(-std::abs(right.weight), right.item);
    });
    list.resize(count);
  }
  std::ranges::sort(list, {}, &Neighbour::item);
}

void ItemModel::Tables::Index() {
  places.reserve(ids.size());
  for (ItemIndex item = 0; item < ids.size(); ++item) places.emplace(ids[item], item);
  priors.resize(tastes.size());
  for (size_t item = 0; item < priors.size(); ++item) {
    priors[item] = static_cast<float>(std::pow(stats[item].trending, kPriorPower));
  }
}

}  // namespace podium::learning
