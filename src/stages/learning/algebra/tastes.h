#pragma once

#include "stages/learning/items/likes.h"

namespace podium::learning {

/// Places the first `items` by a truncated SVD of the likes, so that two are close if similar
/// users like them, even if nobody likes both. It takes about 1 KB for each item.
Result<std::vector<Taste>> FitTastes(const Likes& likes, size_t items, const Work& work);

}  // namespace podium::learning
