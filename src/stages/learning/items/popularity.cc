#include "stages/learning/items/popularity.h"

#include <algorithm>

namespace podium::learning {
namespace {

/// Each window counts this much less than the one before it. So what is recent leads, and what is
/// old orders the rest.
constexpr double kWindowDiscount = 0.1;
/// Users of the usual kind that every item's means start from.
constexpr double kPriorUsers = 5;

/// A user counts once for an item, however many events they have with it.
struct Tally {
  double users = 0;
  double strength = 0;
  std::array<double, 4> recent{};
  std::array<double, 3> adoption{};
  double repeats = 0;
  Micros first = INT64_MAX;

  void Add(const Tally& other) {
    users += other.users;
    strength += other.strength;
    std::ranges::transform(recent, other.recent, recent.begin(), std::plus());
    std::ranges::transform(adoption, other.adoption, adoption.begin(), std::plus());
    repeats += other.repeats;
    first = std::min(first, other.first);
  }

  [[nodiscard]] double Trending() const {
    double sum = strength;
    for (const double window : recent | std::views::reverse) sum = sum * kWindowDiscount + window;
    return sum + adoption[1];
  }
};

/// Fills windows whose half-lives grow fourfold, up to `longest`.
void Decay(double weight, double age, double longest, std::span<double> windows) {
  double decay = std::exp2(-age / longest);
  for (double& window : windows | std::views::reverse) {
    window = weight * decay;
    decay = decay < 1e-20 ? 0 : decay * decay * decay * decay;
  }
}

Tally TallyOf(const Contact& contact, const Scales& scales, double activity) {
  Tally tally{.users = 1,
              .strength = contact.strength,
              .repeats = contact.last > contact.first ? 1.0 : 0.0,
              .first = contact.first};
  Decay(contact.strength, scales.AgeOf(contact.last), 4, tally.recent);
  Decay(contact.strength / std::sqrt(activity), scales.AgeOf(contact.first), 0.25, tally.adoption);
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
  const double novelty = tally.first > scales.start ? 1 / (1 + 2 * scales.AgeOf(tally.first)) : 0;
  ItemStats stats{.users = static_cast<float>(tally.users),
                  .trending = share(tally.Trending(), whole.Trending()),
                  .share = share(tally.strength, whole.strength),
                  .novelty = static_cast<float>(novelty),
                  .strength = mean(&Tally::strength),
                  .repeats = mean(&Tally::repeats)};
  std::ranges::transform(tally.recent, whole.recent, stats.recent.begin(), share);
  std::ranges::transform(tally.adoption, whole.adoption, stats.adoption.begin(), share);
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
