#pragma once

#include "stages/learning/interactions.h"

namespace podium::learning {

/// The default horizon: about how long users take to come back, as a round span from an hour to
/// 30 days that is short beside the data.
Micros ChooseHorizon(const Interactions& interactions);

}  // namespace podium::learning
