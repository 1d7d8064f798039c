#pragma once

#include "stages/learning/items/tables.h"
#include "stages/learning/work.h"

namespace podium::learning {

/// All of one user's events with one item.
struct Contact {
  uint32_t item = 0;  ///< In `Interactions::items`.
  Micros first = 0;
  Micros last = 0;
  float strength = 0;  ///< With the events' corrections.
};

/// The time at which the bulk of events ends, given the latest few hundred in order and the number
/// of all. It is the last one's, unless a few come long after the rest.
Micros EndOfBulk(std::span<const Micros> latest, size_t count, Micros horizon);

/// For the events that show at `at`.
Scales MeasureScales(const Interactions& interactions, Micros at, Micros horizon);

/// Visits, in order, each user who has an event that shows at `at`. `visit` may reorder.
Result<void> VisitContacts(const Interactions& interactions, Micros at, const Scales& scales,
                           const Work& work,
                           const std::function<void(uint32_t user, std::span<Contact>)>& visit);

}  // namespace podium::learning
