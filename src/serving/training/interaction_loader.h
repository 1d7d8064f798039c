#pragma once

#include "serving/training/past_group.h"
#include "stages/learning/interactions.h"

namespace podium::serving {

/// The events of a history group as they were known at each time up to `at`. If they would take
/// more than `most_bytes`, it gives those of a sample of users, chosen by a hash of their id.
/// Nothing that was unknown at `at` changes the result.
Result<learning::Interactions> LoadInteractions(const PastGroup& histories, Micros at,
                                                int64_t most_bytes);

/// The `most_bytes` that `memory_limit` leaves for them.
int64_t MemoryForInteractions();

}  // namespace podium::serving
