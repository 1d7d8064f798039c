#pragma once

#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// Makes `now()`, `current_date` and their like give `now` in all later statements.
Result<void> SetClock(Engine& engine, Micros now);

/// Likewise for this thread alone, inside a transaction that will be rolled back.
Result<void> PretendClock(Engine& engine, Micros now);

/// Whether a function of this lower-case name reads the clock.
bool IsClockFunction(std::string_view name);

/// Likewise for a bare word, such as `current_date`.
bool IsClockKeyword(std::string_view name);

}  // namespace podium::sql
