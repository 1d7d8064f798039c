#pragma once

#include "stages/learning/train.h"
#include "stages/learning/work.h"

namespace podium::learning {

/// One input's part in a weighted sum. NaN counts as 0.
struct LinearTerm {
  double weight = 0;
  double gain = 0;  ///< Its part of the rise in log-likelihood, over all lists.
};

/// The weighted sum of the first `terms` inputs under whose softmax each list's hits are likeliest,
/// with a ridge penalty. Each list has a hit, and `width` inputs in a row.
Result<std::vector<LinearTerm>> FitSoftmax(std::span<const LabelledList* const> lists, size_t width,
                                           size_t terms, const Work& work);

}  // namespace podium::learning
