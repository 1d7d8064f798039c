#pragma once

#include <string>

#include "base/time.h"
#include "inputs/streams/cursor.h"

namespace podium::serving {

/// A streamed record that is durable, and not yet in the lake.
struct Arrival {
  std::string stream;  ///< These three are as in `streams::Record`.
  int64_t offset = 0;
  streams::Cursor cursor;
  std::string data;  ///< UTF-8.
  Micros received_at = 0;
};

}  // namespace podium::serving
