#pragma once

#include <string_view>

#include "base/result.h"
#include "inputs/values/time/time_fields.h"

namespace podium::values {

/// Whether a strptime-style pattern has only known directives, and enough of them.
Result<void> CheckTimePattern(std::string_view pattern);

/// `pattern` has passed `CheckTimePattern`, and must match all of `text`.
Parsed<WrittenTime> ParseTimeByPattern(std::string_view text, std::string_view pattern);

}  // namespace podium::values
