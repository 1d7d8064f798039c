#pragma once

#include <string>

#include "base/time.h"

namespace podium::serving {

/// A streamed record that is durable, and not yet in the lake.
struct Arrival {
  std::string stream;  ///< As `bronze::Head::next_offsets` names it.
  int64_t offset = 0;
  std::string data;  ///< UTF-8.
  Micros received_at = 0;
};

}  // namespace podium::serving
