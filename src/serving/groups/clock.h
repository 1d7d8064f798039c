#pragma once

#include <optional>

#include "base/time.h"

namespace podium::serving {

/// The time as of which values are served.
struct Clock {
  std::optional<Micros> frozen;  ///< By `--now`.

  [[nodiscard]] Micros Now() const { return frozen ? *frozen : WallClock(); }
};

}  // namespace podium::serving
