#include "serving/training/evaluation/outcomes.h"

#include <algorithm>
#include <ranges>

namespace podium::serving {
namespace {

using learning::Interaction;

constexpr Micros kPopularWindow = 7 * kDay;

/// Each once, in order.
std::vector<uint32_t> ItemsWhere(std::span<const Interaction> events, const auto& counts) {
  std::vector<uint32_t> items;
  for (const Interaction& event : events) {
    if (counts(event)) items.push_back(event.item);
  }
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  return items;
}

}  // namespace

Outcomes::Outcomes(learning::Interactions all, Micros at, bool repeats, size_t k)
    : items_(std::move(all.items)), popular_(k), share_(all.share) {
  for (const Interaction& event : all.events) last_event_ = std::max(last_event_, event.time);
  const std::vector<uint32_t> popular = RankByPopularity(all, at);
  for (uint32_t user = 0; user < all.users.size(); ++user) {
    const std::span<const Interaction> events = all.Of(user);
    const std::vector<uint32_t> seen =
        ItemsWhere(events, [&](const Interaction& event) { return event.ShowsAt(at); });
    const auto is_open = [&](uint32_t item) {
      return repeats || !std::ranges::binary_search(seen, item);
    };
    std::vector<uint32_t> targets = ItemsWhere(events, [&](const Interaction& event) {
      return event.time >= at && event.weight > 0 && event.ShowsAt(all.at) && is_open(event.item);
    });
    if (seen.empty() || targets.empty()) continue;
    users_.push_back(std::move(all.users[user]));
    targets_.push_back(std::move(targets));
    std::vector<std::string_view> list;
    for (auto item = popular.begin(); item != popular.end() && list.size() < k; ++item) {
      if (is_open(*item)) list.emplace_back(items_[*item]);
    }
    popular_.Add(list, TargetsOf(users_.size() - 1));
  }
}

std::vector<uint32_t> Outcomes::RankByPopularity(const learning::Interactions& all, Micros at) {
  std::vector<std::pair<int64_t, int64_t>> users(items_.size());  // Of the week, and ever.
  std::vector<bool> is_known(items_.size());
  for (uint32_t user = 0; user < all.users.size(); ++user) {
    const auto liked_since = [&](Micros start) {
      return ItemsWhere(all.Of(user), [&](const Interaction& event) {
        return event.ShowsAt(at) && event.weight > 0 && event.time >= start;
      });
    };
    for (const uint32_t item : liked_since(at - kPopularWindow)) ++users[item].first;
    for (const uint32_t item : liked_since(INT64_MIN)) ++users[item].second;
  }
  for (const Interaction& event : all.events) {
    if (event.ShowsAt(at)) is_known[event.item] = true;
  }
  std::vector<uint32_t> order;
  for (uint32_t item = 0; item < items_.size(); ++item) {
    if (!is_known[item]) continue;
    known_items_.insert(items_[item]);
    order.push_back(item);
  }
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t item) { return users[item]; });
  return order;
}

std::vector<std::string_view> Outcomes::TargetsOf(size_t user) const {
  const auto id_of = [&](uint32_t item) { return std::string_view(items_[item]); };
  return {std::from_range, targets_[user] | std::views::transform(id_of)};
}

}  // namespace podium::serving
