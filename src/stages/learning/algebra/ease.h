#pragma once

#include "stages/learning/items/likes.h"

namespace podium::learning {

/// EASE (Steck, 2019): a ridge regression of each item on all the others, over the first `items`.
/// Each item keeps its strongest weights. It takes 8 bytes for each pair of those items.
Result<Neighbours> FitEase(const Likes& likes, size_t items, const Work& work);

}  // namespace podium::learning
