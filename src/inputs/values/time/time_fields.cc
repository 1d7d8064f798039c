#include "inputs/values/time/time_fields.h"

#include <array>

#include "base/text.h"

namespace podium::values {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

/// The position, from 1, of the name that starts with the next word of three or more letters.
std::optional<int> TakeName(Scanner& scanner, std::span<const std::string_view> names) {
  Scanner ahead = scanner;
  const std::string_view word = ahead.TakeLetters();
  if (word.size() < 3) return {};
  for (size_t i = 0; i < names.size(); ++i) {
    if (!EqualsIgnoringCase(word, names[i].substr(0, word.size()))) continue;
    scanner = ahead;
    return i + 1;
  }
  return {};
}

std::optional<Micros> TakeSignedOffset(Scanner& scanner) {
  Scanner ahead = scanner;
  const bool west = ahead.Take('-') || ahead.Take("−");
  if (!west && !ahead.Take('+')) return {};
  const size_t digits = Scanner(ahead).TakeDigits().size();
  if (digits != 1 && digits != 2 && digits != 4) return {};
  const int hours = *ahead.TakeInt(1, 2);
  const std::optional<int> minutes = digits == 4 || ahead.Take(':') ? ahead.TakeInt(2, 2) : 0;
  if (!minutes || hours > 23 || *minutes > 59) return {};
  scanner = ahead;
  return ((hours * kHour) + (*minutes * kMinute)) * (west ? -1 : 1);
}

}  // namespace

Parsed<WrittenTime> TimeFields::Combine() const {
  const std::optional<int32_t> days = DaysFromCivil(date);
  if (!days || date.year < 1) return Refuse("there is no such day");
  const bool twelve_hours = meridiem != Meridiem::kNone;
  const int hours = twelve_hours ? (hour % 12) + (meridiem == Meridiem::kPm ? 12 : 0) : hour;
  const Micros time = (hours * kHour) + (minute * kMinute) + (second * kSecond) + fraction;
  // ISO 8601 allows 24:00:00, for the end of a day.
  if (time > kDay || minute > 59 || second > 59 || (twelve_hours && (hour < 1 || hour > 12))) {
    return Refuse("there is no such time of day");
  }
  return WrittenTime{.local = (*days * kDay) + time, .offset = offset};
}

std::optional<int> TakeMonthName(Scanner& scanner) { return TakeName(scanner, kMonths); }

bool TakeWeekdayName(Scanner& scanner) { return TakeName(scanner, kWeekdays).has_value(); }

Meridiem TakeMeridiem(Scanner& scanner) {
  if (TakeWord(scanner, "am") || scanner.Take("a.m.")) return Meridiem::kAm;
  if (TakeWord(scanner, "pm") || scanner.Take("p.m.")) return Meridiem::kPm;
  return Meridiem::kNone;
}

std::optional<int> TakeTwoDigitYear(Scanner& scanner) {
  const std::optional<int> year = scanner.TakeInt(2, 2);
  if (!year) return {};
  return *year + (*year >= 69 ? 1900 : 2000);
}

std::optional<Micros> TakeFraction(Scanner& scanner) {
  const std::string_view digits = scanner.TakeDigits();
  if (digits.empty()) return {};
  Micros fraction = 0;
  for (size_t i = 0; i < 6; ++i) {
    fraction = (fraction * 10) + (i < digits.size() ? digits[i] - '0' : 0);
  }
  return fraction;
}

std::optional<Micros> TakeOffset(Scanner& scanner) {
  if (TakeWord(scanner, "z") || TakeWord(scanner, "ut")) return 0;
  if (TakeWord(scanner, "utc") || TakeWord(scanner, "gmt")) {
    return TakeSignedOffset(scanner).value_or(0);
  }
  return TakeSignedOffset(scanner);
}

bool TakeWord(Scanner& scanner, std::string_view word) {
  Scanner ahead = scanner;
  if (!EqualsIgnoringCase(ahead.TakeLetters(), word)) return false;
  scanner = ahead;
  return true;
}

}  // namespace podium::values
