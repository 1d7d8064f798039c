#pragma once

#include <optional>

#include "stages/learning/interactions.h"

namespace podium::learning {

/// A stretch of time whose events are labels for what was known at its start.
struct Window {
  Micros cutoff = 0;
  Micros end = 0;
};

/// How training divides the past.
struct Replay {
  int64_t events = 0;
  Micros horizon = 0;
  Micros reach = 0;             ///< The horizon, or less if the data is too short for it.
  std::vector<Window> windows;  ///< The latest first. They do not overlap.
};

/// A window is a horizon long, but longer if that holds few events and shorter if it holds most.
Replay PlanReplay(const Interactions& interactions, std::optional<Micros> horizon);

}  // namespace podium::learning
