#pragma once

// What a recommender learns from: who did something with which item, and when.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace podium::learning {

/// One user's event, as it was known for a while. A correction or a login ends one and starts
/// another.
struct Interaction {
  uint32_t user = 0;  ///< These two are places in `Interactions`' lists.
  uint32_t item = 0;
  Micros time = 0;
  Micros from = INT64_MIN;
  Micros until = INT64_MAX;
  float weight = 1;  ///< Not 0. A negative one marks an item as seen, but not as liked.
  /// How far to count it beyond its weight, as for a click that was far down a list.
  float correction = 1;

  [[nodiscard]] bool ShowsAt(Micros at) const { return time < at && from < at && at <= until; }
};

struct Interactions {
  std::vector<std::string> users;  ///< Both in order, so that equal data gives equal places.
  std::vector<std::string> items;
  std::vector<Interaction> events;  ///< In order of user, time and item.
  Micros at = 0;                    ///< Nothing that was unknown then is here.
  double share = 1;                 ///< Of all users, if memory held only a sample.

  [[nodiscard]] std::span<const Interaction> Of(uint32_t user) const;
};

/// All that a recommender knows of one person. It comes with each request, and is in no model.
struct History {
  struct Entry {
    std::string item;
    Micros time = 0;    ///< Of their last event with it.
    double weight = 0;  ///< Of all of those.
  };

  std::vector<Entry> entries;  ///< One for each item: newest first, ties by id.

  /// Puts the entries in that order.
  void Sort();
};

/// From one user's `events`, those that show at `at`.
History HistoryAt(const Interactions& all, std::span<const Interaction> events, Micros at);

}  // namespace podium::learning
