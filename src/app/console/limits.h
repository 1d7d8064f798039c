#pragma once

#include <cstdint>

#include "base/time.h"

namespace podium::console {

/// What one request may take of the machine.
struct Limits {
  Micros time = 30 * kSecond;
  int64_t memory_bytes = 1'000'000'000;
  int64_t rows = 100'000;
};

/// Of one answer.
inline constexpr size_t kMostAnswerBytes = 32'000'000;

}  // namespace podium::console
