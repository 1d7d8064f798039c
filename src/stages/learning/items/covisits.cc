#include "stages/learning/items/covisits.h"

#include <algorithm>

namespace podium::learning {
namespace {

/// How many of a user's items on either side of one are paired with it.
constexpr size_t kReach = 25;
constexpr size_t kMostNeighbours = 100;
/// An item's pairs are counted for a sample of its users, if it has more than this.
constexpr size_t kMostUsersPerItem = 5000;

/// What a step back in time counts, beside a step forward.
constexpr double kBackward = 0.1;
constexpr double kStepPower = 1;
/// The age at which a pair counts half. The decay is slow after that.
constexpr double kPairHalfLife = 64;
constexpr double kUserPower = 0.3;
/// How far a neighbour's own popularity is divided out.
constexpr double kNextPopularityPower = 0.2;
constexpr double kTogetherPopularityPower = 0.5;
/// Users added to each item's count, so that one chance pair of rare items is not a strong link.
constexpr double kShrinkage = 3;

struct PairSums {
  float next = 0;
  float together = 0;
};

class CovisitCounter {
 public:
  explicit CovisitCounter(const Likes& likes) : likes_(likes), scales_(likes.items()) {
    for (size_t steps = 0; steps <= kReach; ++steps) {
      const double weight = std::pow(std::max<double>(steps, 1), -kStepPower);
      by_steps_[kReach - steps] = static_cast<float>(weight * kBackward);
      by_steps_[kReach + steps] = static_cast<float>(weight);
    }
    std::vector<double> masses(likes.items(), kShrinkage);
    for (const Like& like : likes.all) masses[like.item] += like.strength * Freshness(like);
    for (size_t item = 0; item < masses.size(); ++item) {
      scales_[item] = {static_cast<float>(std::pow(masses[item], -kNextPopularityPower)),
                       static_cast<float>(std::pow(masses[item], -kTogetherPopularityPower))};
    }
  }

  /// `sums` has a zero for each item, before and after.
  void Count(ItemIndex item, size_t width, std::vector<PairSums>& sums,
             std::vector<Neighbour>& next, std::vector<Neighbour>& together) const {
    const std::span<const uint32_t> places = likes_.OfItem(item);
    const size_t stride = 1 + places.size() / kMostUsersPerItem;
    std::vector<ItemIndex> touched(std::min(places.size() * 2 * kReach, sums.size()) + 1);
    size_t count = 0;
    for (size_t index = 0; index < places.size(); index += stride) {
      const size_t place = places[index];
      const Like& from = likes_.all[place];
      const size_t start = likes_.user_starts[from.user];
      const size_t first = place - std::min(place - start, kReach);
      const size_t end = std::min<size_t>(place + kReach + 1, likes_.user_starts[from.user + 1]);
      const float weight = from.strength * Freshness(from) * stride;
      const float spread = std::pow(static_cast<float>(end - first), -kUserPower);
      size_t in_basket = 0;
      for (size_t other = first; other < end; ++other) {
        in_basket += likes_.all[other].basket == from.basket ? 1 : 0;
      }
      const float near = weight / std::sqrt(static_cast<float>(in_basket));
      for (size_t other = first; other < end; ++other) {
        if (other == place) continue;
        const Like& to = likes_.all[other];
        PairSums& sum = sums[to.item];
        touched[count] = to.item;
        count += sum.together == 0 ? 1 : 0;
        sum.next += near * to.strength * by_steps_[kReach + to.basket - from.basket];
        sum.together += std::max(weight * spread * to.strength, 1e-20F);
      }
    }

    const std::span<const ItemIndex> others(touched.data(), count);
    next = Strongest(item, others, sums, &PairSums::next, width);
    together = Strongest(item, others, sums, &PairSums::together, width);
    for (const ItemIndex other : others) sums[other] = {};
  }

 private:
  static float Freshness(const Like& like) {
    return static_cast<float>(0.02 + 1 / (1 + like.age / kPairHalfLife));
  }

  [[nodiscard]] std::vector<Neighbour> Strongest(ItemIndex item, std::span<const ItemIndex> others,
                                                 std::span<const PairSums> sums,
                                                 float PairSums::* kind, size_t width) const {
    std::vector<Neighbour> list;
    list.reserve(others.size());
    for (const ItemIndex other : others) {
      list.push_back({other, sums[other].*kind * scales_[other].*kind * scales_[item].together});
    }
    KeepStrongest(list, width);
    list.shrink_to_fit();
    return list;
  }

  const Likes& likes_;
  std::vector<PairSums> scales_;
  std::array<float, 2 * kReach + 1> by_steps_{};
};

}  // namespace

Result<Covisits> CountCovisits(const Likes& likes, size_t entries, const Work& work) {
  const size_t items = likes.items();
  const CovisitCounter counter(likes);
  std::vector<std::vector<Neighbour>> next(items);
  std::vector<std::vector<Neighbour>> together(items);
  std::vector<std::vector<PairSums>> sums(work.threads());
  // A third of the entries gives the most trending items full lists. All share the rest.
  const size_t full_lists = entries / 3 / kMostNeighbours;
  const size_t width =
      std::clamp<size_t>(entries * 2 / 3 / std::max<size_t>(items, 1), 4, kMostNeighbours);
  PODIUM_TRY(work.ForEach(items, [&](size_t item, size_t thread) {
    sums[thread].resize(items);
    counter.Count(item, item < full_lists ? kMostNeighbours : width, sums[thread], next[item],
                  together[item]);
  }));
  return Covisits{Neighbours::From(next), Neighbours::From(together)};
}

}  // namespace podium::learning
