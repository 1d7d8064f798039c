#pragma once

#include "stages/learning/items/contacts.h"

namespace podium::learning {

struct PopularItem {
  uint32_t item = 0;  ///< In `Interactions::items`.
  ItemStats stats;
};

/// Each item that has an event that shows at `at`, the most trending first.
Result<std::vector<PopularItem>> MeasurePopularity(const Interactions& interactions, Micros at,
                                                   const Scales& scales, const Work& work);

}  // namespace podium::learning
