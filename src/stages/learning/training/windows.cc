#include "stages/learning/training/windows.h"

#include <algorithm>
#include <numeric>

#include "stages/learning/horizon.h"
#include "stages/learning/items/contacts.h"

namespace podium::learning {
namespace {

constexpr size_t kWindowsOfSmallData = 4;
/// Each window costs a fit of the item model, and with this many events two give enough lists.
constexpr size_t kLargeData = 1'000'000;
constexpr size_t kLeastEventsPerWindow = 5000;
/// Events that are closer than this belong to one visit.
constexpr Micros kVisitGap = 30 * kMinute;
/// Earlier times count as this one, so that no difference overflows.
constexpr Micros kEarliest = INT64_MIN / 2;

std::vector<Micros> SortedTimes(const Interactions& interactions) {
  std::vector<Micros> times;
  times.reserve(interactions.events.size());
  for (const Interaction& event : interactions.events) {
    if (event.ShowsAt(interactions.at)) times.push_back(std::max(event.time, kEarliest));
  }
  std::ranges::sort(times);
  return times;
}

/// Without the strays at either end.
Micros SpanOf(std::span<const Micros> times) {
  const size_t strays = times.size() / 50;
  return times.empty() ? 0 : times[times.size() - 1 - strays] - times[strays];
}

Micros HorizonWithin(const Interactions& interactions, Micros span) {
  std::vector<Micros> gaps;
  const Interaction* previous = nullptr;
  for (const Interaction& event : interactions.events) {
    if (!event.ShowsAt(interactions.at) || event.time < kEarliest) continue;
    if (previous != nullptr && previous->user == event.user) {
      const Micros gap = event.time - std::max(previous->time, kEarliest);
      if (gap > kVisitGap) gaps.push_back(gap);
    }
    previous = &event;
  }
  Micros usual = kDay;
  if (!gaps.empty()) {
    const auto most = gaps.begin() + gaps.size() * 3 / 4;
    std::ranges::nth_element(gaps, most);
    usual = *most;
  }
  Micros chosen = kHour;
  for (const Micros longer : {6 * kHour, kDay, 3 * kDay, 7 * kDay, 14 * kDay, 30 * kDay}) {
    if (chosen < usual && longer <= span / 6) chosen = longer;
  }
  return chosen;
}

}  // namespace

Micros ChooseHorizon(const Interactions& interactions) {
  return HorizonWithin(interactions, SpanOf(SortedTimes(interactions)));
}

Replay PlanReplay(const Interactions& interactions, std::optional<Micros> horizon) {
  const std::vector<Micros> times = SortedTimes(interactions);
  const size_t count = times.size();
  const Micros span = SpanOf(times);
  Replay replay{.events = static_cast<int64_t>(count),
                .horizon = horizon ? *horizon : HorizonWithin(interactions, span)};
  replay.reach = std::max<Micros>(std::min(replay.horizon, span > 0 ? span / 3 : kDay), 1);
  if (count == 0) return replay;

  const size_t least = std::clamp<size_t>(count / 8, 1, kLeastEventsPerWindow);
  const size_t most = std::max(count / 4, least);
  const size_t wanted = count < kLargeData ? kWindowsOfSmallData : 2;
  const auto count_before = [&](Micros time) -> size_t {
    return std::ranges::lower_bound(times, time) - times.begin();
  };
  const auto latest = std::span(times).last(std::min<size_t>(count, 1000));
  Micros end = EndOfBulk(latest, count, replay.reach) + 1;
  while (replay.windows.size() < wanted) {
    const size_t before = count_before(end);
    if (before <= least) break;
    const Micros cutoff = std::clamp(end - replay.reach, times[before - std::min(most, before)],
                                     times[before - least]);
    if (count_before(cutoff) < std::max<size_t>(count / 8, 1)) break;
    replay.windows.push_back({cutoff, replay.windows.empty() ? interactions.at : end});
    end = cutoff;
  }
  return replay;
}

}  // namespace podium::learning
