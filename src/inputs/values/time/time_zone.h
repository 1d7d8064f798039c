#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace podium::values {

/// The rules of an IANA time zone. One per thread.
class TimeZone {
 public:
  virtual ~TimeZone() = default;

  /// The error suggests the nearest name.
  static Result<std::unique_ptr<TimeZone>> Find(std::string_view name);

  /// A reading that the clock skipped or showed twice takes the offset from before the change.
  virtual Micros ToInstant(Micros local) = 0;

  virtual Micros ToLocal(Micros instant) = 0;
};

}  // namespace podium::values
