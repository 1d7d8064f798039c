#pragma once

#include <string_view>

#include "inputs/values/dialect.h"
#include "inputs/values/time/time_fields.h"

namespace podium::values {

/// Reads trimmed text in any of the spellings that docs/types.md lists, apart from epoch numbers.
Parsed<WrittenTime> ParseSpelledTime(std::string_view text, DateOrder order);

}  // namespace podium::values
