#include "stages/learning/interactions.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

namespace podium::learning {

std::span<const Interaction> Interactions::Of(uint32_t user) const {
  return std::ranges::equal_range(events, user, {}, &Interaction::user);
}

void History::Sort() {
  std::ranges::sort(entries, [](const Entry& left, const Entry& right) {
    return left.time != right.time ? left.time > right.time : left.item < right.item;
  });
}

History HistoryAt(const Interactions& all, std::span<const Interaction> events, Micros at) {
  History history;
  boost::unordered_flat_map<uint32_t, size_t> places;
  for (const Interaction& event : events) {
    if (!event.ShowsAt(at)) continue;
    const auto [place, is_first] = places.try_emplace(event.item, history.entries.size());
    if (is_first) history.entries.push_back({all.items[event.item]});
    History::Entry& entry = history.entries[place->second];
    entry.time = event.time;
    entry.weight += event.weight;
  }
  history.Sort();
  return history;
}

}  // namespace podium::learning
