#pragma once

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::step {

/// The table that records every run that did something.
lake::TableName RunLogName();

/// The latest time, up to `time`, by which something may be removed for its age. It is never ahead
/// of the machine's clock, and follows a leap of that clock only once runs have seen it go on for
/// a `step`. Until then it stays within two steps of the last run before the leap.
Result<Micros> TrustedClock(const Context& context, Micros time, Micros step);

}  // namespace podium::step
