#pragma once

#include "stages/learning/train.h"
#include "stages/learning/work.h"

namespace podium::learning {

/// Fits a weighted sum of the signals to one or more `lists`, and then trees to what it misses.
/// Trees alone would learn by heart which few items were hits in the windows that they saw.
/// LightGBM runs on the calling thread alone, so it starts no OpenMP threads and its sums never
/// depend on their number.
Result<std::shared_ptr<const Trees>> FitLambdaMart(std::span<const LabelledList* const> lists,
                                                   std::span<const Input> inputs, const Work& work);

}  // namespace podium::learning
