#include "stages/learning/items/popularity.h"

#include <algorithm>

namespace podium::learning {
namespace {

constexpr double kAdoptionHalfLife = 0.25;
/// Each window counts this much less than the one before it, and all time less again. So what is
/// recent leads, and what is old orders the rest.
constexpr double kWindowDiscount = 0.05;
constexpr double kShortestWindowWeight = 1;
/// Users of the usual kind that every item's means start from.
constexpr double kPriorUsers = 5;

/// A user counts once for an item, however many events they have with it.
struct Tally {
  double users = 0;
  double strength = 0;
  std::array<double, 4> recent{};
  double adoption = 0;
  double repeats = 0;
  Micros first = INT64_MAX;
  Micros last = INT64_MIN;

  void Add(const Tally& other) {
    users += other.users;
    strength += other.strength;
    for (size_t window = 0; window < recent.size(); ++window)
      recent[window] += other.recent[window];
    adoption += other.adoption;
    repeats += other.repeats;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }

  [[nodiscard]] double Trending() const {
    const double older = recent[2] + kWindowDiscount * (recent[3] + kWindowDiscount * strength);
    return kShortestWindowWeight * recent[0] + recent[1] + kWindowDiscount * older;
  }
};

Tally TallyOf(const Contact& contact, const Scales& scales, double activity) {
  Tally tally{.users = 1,
              .strength = contact.strength,
              .repeats = contact.last > contact.first ? 1.0 : 0.0,
              .first = contact.first,
              .last = contact.last};
  double decay = std::exp2(-scales.AgeOf(contact.last) / 4);
  for (double& recent : tally.recent | std::views::reverse) {
    recent = contact.strength * decay;
    decay = decay < 1e-20 ? 0 : decay * decay * decay * decay;
  }
  tally.adoption = std::min(contact.strength, 1.0F) / std::sqrt(activity) *
                   std::exp2(-scales.AgeOf(contact.first) / kAdoptionHalfLife);
  return tally;
}

ItemStats StatsOf(const Tally& tally, const Tally& whole, const Scales& scales) {
  const auto share = [](double part, double all) {
    return part > all * 1e-20 ? static_cast<float>(part / all) : 0;
  };
  const auto mean = [&](double Tally::* sum) {
    return static_cast<float>((tally.*sum + kPriorUsers * whole.*sum / whole.users) /
                              (tally.users + kPriorUsers));
  };
  ItemStats stats{.users = static_cast<float>(tally.users),
                  .trending = share(tally.Trending(), whole.Trending()),
                  .share = share(tally.strength, whole.strength),
                  .adoption = share(tally.adoption, whole.adoption),
                  .age = static_cast<float>(scales.AgeOf(tally.first)),
                  .idle = static_cast<float>(scales.AgeOf(tally.last)),
                  .strength = mean(&Tally::strength),
                  .repeats = mean(&Tally::repeats)};
  for (size_t window = 0; window < stats.recent.size(); ++window) {
    stats.recent[window] = share(tally.recent[window], whole.recent[window]);
  }
  return stats;
}

}  // namespace

Result<std::vector<PopularItem>> MeasurePopularity(const Interactions& interactions, Micros at,
                                                   const Scales& scales, const Work& work) {
  std::vector<Tally> tallies(interactions.items.size());
  Tally whole;
  PODIUM_TRY(VisitContacts(interactions, at, scales, work, [&](uint32_t, std::span<Contact> all) {
    const auto is_recent = [&](const Contact& contact) { return scales.AgeOf(contact.first) < 1; };
    const double activity = 1 + std::ranges::count_if(all, is_recent);
    for (const Contact& contact : all) {
      const Tally tally = TallyOf(contact, scales, activity);
      tallies[contact.item].Add(tally);
      whole.Add(tally);
    }
  }));

  std::vector<PopularItem> items;
  for (uint32_t item = 0; item < tallies.size(); ++item) {
    if (tallies[item].users == 0) continue;
    items.push_back({item, StatsOf(tallies[item], whole, scales)});
    items.back().stats.users /= interactions.share;
  }
  std::ranges::stable_sort(items, std::greater(),
                           [](const PopularItem& item) { return item.stats.trending; });
  return items;
}

}  // namespace podium::learning
