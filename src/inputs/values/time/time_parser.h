#pragma once

// Dates and times as people write them. DuckDB's `strptime` will not do: it reads `25/12/24` under
// `%Y` as the year 24, and refuses nanoseconds, `Z` and `GMT`.

#include <optional>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "inputs/values/dialect.h"
#include "inputs/values/scanner.h"

namespace podium::values {

/// A date and time as the text gave it.
struct WrittenTime {
  Micros local = 0;              ///< The clock's reading, counted as if it were UTC.
  std::optional<Micros> offset;  ///< East of UTC.
};

/// Whether a strptime-style pattern has only known directives, and enough of them.
Result<void> CheckTimePattern(std::string_view pattern);

/// `pattern` has passed `CheckTimePattern`, and must match all of `text`.
Parsed<WrittenTime> ParseTimeByPattern(std::string_view text, std::string_view pattern);

/// Reads trimmed text in any of the spellings that docs/types.md lists, apart from epoch numbers.
Parsed<WrittenTime> ParseSpelledTime(std::string_view text, DateOrder order);

}  // namespace podium::values
