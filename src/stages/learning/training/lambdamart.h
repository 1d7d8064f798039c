#pragma once

#include "stages/learning/train.h"
#include "stages/learning/work.h"

namespace podium::learning {

/// Fits trees to one or more `lists`. LightGBM runs on the calling thread alone, so it starts no
/// OpenMP threads and its sums never depend on their number.
Result<std::shared_ptr<const Trees>> FitLambdaMart(std::span<const LabelledList* const> lists,
                                                   std::span<const Input> inputs, const Work& work);

}  // namespace podium::learning
