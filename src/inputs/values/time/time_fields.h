#pragma once

#include <optional>

#include "base/time.h"
#include "inputs/values/parsed.h"
#include "inputs/values/scanner.h"

namespace podium::values {

/// A date and time as the text gave it.
struct WrittenTime {
  Micros local = 0;              ///< The clock's reading, counted as if it were UTC.
  std::optional<Micros> offset;  ///< East of UTC.
};

enum class Meridiem { kNone, kAm, kPm };

/// The parts of a date and time, not yet checked.
struct TimeFields {
  CivilDate date{.year = 0, .month = 1, .day = 1};
  int hour = 0;
  int minute = 0;
  int second = 0;
  Micros fraction = 0;
  Meridiem meridiem = Meridiem::kNone;
  std::optional<Micros> offset;

  [[nodiscard]] Parsed<WrittenTime> Combine() const;
};

/// Whether there is a value. If not, `field` is 0.
template <typename T>
bool StoreField(std::optional<T> value, T& field) {
  field = value.value_or(0);
  return value.has_value();
}

// Each of these consumes nothing unless it matches. Names are English, in any case.

/// `Dec` or `December` gives 12.
std::optional<int> TakeMonthName(Scanner& scanner);
bool TakeWeekdayName(Scanner& scanner);
Meridiem TakeMeridiem(Scanner& scanner);

/// 69 to 99 are in the 1900s, and 00 to 68 in the 2000s, as in POSIX.
std::optional<int> TakeTwoDigitYear(Scanner& scanner);

/// The digits after a second's point. Those past the microsecond are dropped.
std::optional<Micros> TakeFraction(Scanner& scanner);

/// `Z`, `UTC`, `GMT`, `+02`, `+0200`, `-02:30` or `GMT+2`.
std::optional<Micros> TakeOffset(Scanner& scanner);

/// Takes the next word if it is `word`.
bool TakeWord(Scanner& scanner, std::string_view word);

}  // namespace podium::values
