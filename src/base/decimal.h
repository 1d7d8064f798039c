#pragma once

#include <string>

namespace podium {

/// Holds the unscaled value of any decimal: 38 digits.
using Int128 = __int128;

inline constexpr int kMaxDecimalPrecision = 38;

/// Unscaled 1250 at scale 2 gives "12.50".
std::string FormatDecimal(Int128 unscaled, int scale);

}  // namespace podium
