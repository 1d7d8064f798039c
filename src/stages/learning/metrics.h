#pragma once

// How good one list is, with binary gains. `hit_places` are the distinct places, from 0, at which
// it holds one of the user's `targets`. Places from `k` on do not count. Without targets, both
// measures are 0.

#include <cstddef>
#include <span>

namespace podium::learning {

double Ndcg(std::span<const size_t> hit_places, size_t targets, size_t k);

/// The share of all targets that the first `k` places hold.
double Recall(std::span<const size_t> hit_places, size_t targets, size_t k);

}  // namespace podium::learning
