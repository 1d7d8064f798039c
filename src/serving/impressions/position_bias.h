#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace podium::serving {

/// The most that a click counts for, however far down its list it was.
inline constexpr double kGreatestCorrection = 10;

/// What came of showing one item at one position.
struct Exposure {
  uint32_t item = 0;      ///< Numbered from 0.
  uint32_t position = 0;  ///< From 1.
  float shown = 0;
  float chosen = 0;
};

/// By position less one: how many times likelier people are to look at the top of a list than
/// there. It starts at 1, never falls, and stops at `kGreatestCorrection`.
///
/// It fits the position-based model, in which the chance of a click is the item's appeal times the
/// position's chance of being looked at. So good items at the top are not taken for bias, as far as
/// items were shown at several positions. With few clicks, all stay near 1.
std::vector<double> InversePropensities(std::span<const Exposure> exposures);

}  // namespace podium::serving
