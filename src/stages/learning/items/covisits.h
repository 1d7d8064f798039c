#pragma once

#include "stages/learning/items/likes.h"

namespace podium::learning {

struct Covisits {
  Neighbours next;
  Neighbours together;
};

/// Counts the pairs of items that are near each other in a user's history. Each of the two tables
/// gets about `entries` neighbours at most.
Result<Covisits> CountCovisits(const Likes& likes, size_t entries, const Work& work);

}  // namespace podium::learning
