#include "stages/learning/items/contacts.h"

#include <algorithm>
#include <queue>

namespace podium::learning {
namespace {

/// A unit of age holds at least this many events, or a quarter of all. Fewer would be noise.
constexpr size_t kEventsPerUnit = 1000;
constexpr size_t kMostStrays = 100;
constexpr size_t kEventsSampled = 10'000;
constexpr double kMostCorrection = 100;

}  // namespace

Micros EndOfBulk(std::span<const Micros> latest, size_t count, Micros horizon) {
  size_t place = latest.size() - 1 - std::min({count / 20, kMostStrays, latest.size() - 1});
  // A pause that is both longer than the horizon and far longer than is usual ends the bulk.
  const auto between = [&](size_t from, size_t to) {
    return static_cast<double>(latest[to]) - static_cast<double>(latest[from]);
  };
  const double pause = std::max(static_cast<double>(horizon), between(place / 2, place));
  while (place + 1 < latest.size() && between(place, place + 1) <= pause) ++place;
  return latest[place];
}

Scales MeasureScales(const Interactions& interactions, Micros at, Micros horizon) {
  std::priority_queue<Micros, std::vector<Micros>, std::greater<>> newest;
  std::vector<const Interaction*> sample;
  size_t count = 0;
  for (const Interaction& event : interactions.events) {
    if (!event.ShowsAt(at)) continue;
    if (newest.size() < kEventsPerUnit || event.time > newest.top()) newest.push(event.time);
    if (newest.size() > kEventsPerUnit) newest.pop();
    ++count;
    if (sample.size() < kEventsSampled) {
      sample.push_back(&event);
    } else if (const size_t place = Draw(count, 0) % count; place < kEventsSampled) {
      sample[place] = &event;
    }
  }
  Scales scales{.unit = static_cast<double>(std::max<Micros>(horizon, 1))};
  if (count == 0) return scales;

  std::vector<Micros> latest;
  latest.reserve(newest.size());
  for (; !newest.empty(); newest.pop()) latest.push_back(newest.top());
  scales.end = EndOfBulk(latest, count, horizon);
  const Micros lately = latest[latest.size() - std::clamp<size_t>(count / 4, 1, latest.size())];
  scales.unit *= std::max(scales.AgeOf(lately), 1.0);
  std::ranges::sort(sample, {}, &Interaction::time);
  scales.start = sample[sample.size() / 10]->time;
  std::erase_if(sample, [](const Interaction* event) {
    return !(event->weight > 0) || std::isinf(event->weight);
  });
  std::ranges::sort(sample, {}, &Interaction::weight);
  if (!sample.empty()) scales.weight = sample[(sample.size() - 1) / 2]->weight;
  return scales;
}

Result<void> VisitContacts(const Interactions& interactions, Micros at, const Scales& scales,
                           const Work& work,
                           const std::function<void(uint32_t, std::span<Contact>)>& visit) {
  struct Sums {
    double weight = 0;
    double correction = 0;
    int events = 0;
  };
  const std::vector<Interaction>& events = interactions.events;
  std::vector<uint32_t> places(interactions.items.size());  // From 1.
  std::vector<Contact> contacts;
  std::vector<Sums> sums;
  for (size_t next = 0; next < events.size();) {
    const uint32_t user = events[next].user;
    for (; next < events.size() && events[next].user == user; ++next) {
      if (next % 65'536 == 0) PODIUM_TRY(work.Report(static_cast<double>(next) / events.size()));
      const Interaction& event = events[next];
      if (!event.ShowsAt(at)) continue;
      uint32_t& place = places[event.item];
      if (place == 0) {
        contacts.push_back({.item = event.item, .first = event.time});
        sums.emplace_back();
        place = contacts.size();
      }
      contacts[place - 1].last = event.time;
      Sums& sum = sums[place - 1];
      sum.weight += event.weight;
      sum.correction += std::fmin(std::fmax(event.correction, 0), kMostCorrection);
      ++sum.events;
    }
    for (auto&& [contact, sum] : std::views::zip(contacts, sums)) {
      contact.strength = scales.StrengthOf(sum.weight) * sum.correction / sum.events;
      places[contact.item] = 0;
    }
    if (!contacts.empty()) visit(user, contacts);
    contacts.clear();
    sums.clear();
  }
  return {};
}

}  // namespace podium::learning
