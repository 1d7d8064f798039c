#include "inputs/values/time/time_pattern.h"

#include <string>

#include "base/text.h"

namespace podium::values {
namespace {

constexpr std::string_view kDirectives = "YymdHIMSfpbBaAzj%";

bool TakeDirective(char directive, Scanner& scanner, TimeFields& fields,
                   std::optional<int>& day_of_year) {
  switch (directive) {
    case 'Y':
      return StoreField(scanner.TakeInt(4, 4), fields.date.year);
    case 'y':
      return StoreField(TakeTwoDigitYear(scanner), fields.date.year);
    case 'm':
      return StoreField(scanner.TakeInt(1, 2), fields.date.month);
    case 'b':
    case 'B':
      return StoreField(TakeMonthName(scanner), fields.date.month);
    case 'd':
      return StoreField(scanner.TakeInt(1, 2), fields.date.day);
    case 'j':
      day_of_year = scanner.TakeInt(1, 3);
      return day_of_year.has_value();
    case 'a':
    case 'A':
      return TakeWeekdayName(scanner);
    case 'H':
    case 'I':
      return StoreField(scanner.TakeInt(1, 2), fields.hour);
    case 'M':
      return StoreField(scanner.TakeInt(1, 2), fields.minute);
    case 'S':
      return StoreField(scanner.TakeInt(1, 2), fields.second);
    case 'f':
      return StoreField(TakeFraction(scanner), fields.fraction);
    case 'p':
      fields.meridiem = TakeMeridiem(scanner);
      return fields.meridiem != Meridiem::kNone;
    case 'z':
      fields.offset = TakeOffset(scanner);
      return fields.offset.has_value();
    default:
      return scanner.Take('%');
  }
}

std::unexpected<Error> BadPattern(std::string_view pattern, std::string_view fault,
                                  std::string hint) {
  return Fail(Code::kInvalidProject, Format("the format `{}` {}", pattern, fault), std::move(hint));
}

}  // namespace

Result<void> CheckTimePattern(std::string_view pattern) {
  std::string used;
  for (size_t at = pattern.find('%'); at != std::string_view::npos;
       at = pattern.find('%', at + 2)) {
    if (at + 1 == pattern.size() || !kDirectives.contains(pattern[at + 1])) {
      return BadPattern(pattern, "has an unknown directive",
                        "use %Y %y %m %d %H %I %M %S %f %p %b %B %a %A %z %j or %%");
    }
    if (pattern[at + 1] != '%' && used.contains(pattern[at + 1])) {
      return BadPattern(pattern, Format("has %{} twice", pattern[at + 1]),
                        "%m is the month and %M is the minute");
    }
    used += pattern[at + 1];
  }
  const auto has = [&](std::string_view any) { return used.find_first_of(any) != used.npos; };
  if (!has("Yy")) {
    return BadPattern(pattern, "has no year",
                      "write a pattern such as `%d/%m/%Y %H:%M`, or one of epoch_s, epoch_ms, "
                      "epoch_us, epoch_ns and epoch_days");
  }
  if (has("d") && !has("mbB")) {
    return BadPattern(pattern, "has a day but no month", "%m is the month and %M is the minute");
  }
  if (has("I") != has("p")) {
    return BadPattern(pattern, "needs %I and %p together", "%H is the hour of a 24-hour clock");
  }
  return {};
}

Parsed<WrittenTime> ParseTimeByPattern(std::string_view text, std::string_view pattern) {
  constexpr std::string_view kMismatch = "it does not match the column's `format`";
  Scanner scanner(text);
  TimeFields fields;
  std::optional<int> day_of_year;
  for (Scanner wanted(TrimSpaces(pattern)); !wanted.done();) {
    if (wanted.TakeSpaces()) {
      if (!scanner.TakeSpaces()) return Refuse(kMismatch);
      continue;
    }
    const bool is_directive = wanted.Take('%');
    const char next = wanted.Peek();
    wanted.Take(next);
    if (!(is_directive ? TakeDirective(next, scanner, fields, day_of_year) : scanner.Take(next))) {
      return Refuse(kMismatch);
    }
  }
  if (!scanner.done()) return Refuse(kMismatch);
  if (day_of_year) {
    const int year = fields.date.year;
    fields.date = CivilFromDays(*DaysFromCivil({year, 1, 1}) + *day_of_year - 1);
    if (fields.date.year != year) return Refuse("there is no such day");
  }
  return fields.Combine();
}

}  // namespace podium::values
