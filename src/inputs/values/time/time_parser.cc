#include "inputs/values/time/time_parser.h"

#include <array>
#include <string>
#include <utility>

#include "base/text.h"

namespace podium::values {
namespace {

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

  [[nodiscard]] Parsed<WrittenTime> Combine() const {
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
};

/// Whether there is a value. If not, `field` is 0.
template <typename T>
bool StoreField(std::optional<T> value, T& field) {
  field = value.value_or(0);
  return value.has_value();
}

// A `Take` function consumes nothing unless it matches. Names are English, in any case.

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

bool TakeWord(Scanner& scanner, std::string_view word) {
  Scanner ahead = scanner;
  if (!EqualsIgnoringCase(ahead.TakeLetters(), word)) return false;
  scanner = ahead;
  return true;
}

Meridiem TakeMeridiem(Scanner& scanner) {
  if (TakeWord(scanner, "am") || scanner.Take("a.m.")) return Meridiem::kAm;
  if (TakeWord(scanner, "pm") || scanner.Take("p.m.")) return Meridiem::kPm;
  return Meridiem::kNone;
}

/// 69 to 99 are in the 1900s, and 00 to 68 in the 2000s, as in POSIX.
std::optional<int> TakeTwoDigitYear(Scanner& scanner) {
  const std::optional<int> year = scanner.TakeInt(2, 2);
  if (!year) return {};
  return *year + (*year >= 69 ? 1900 : 2000);
}

/// The digits after a second's point. Those past the microsecond are dropped.
std::optional<Micros> TakeFraction(Scanner& scanner) {
  const std::string_view digits = scanner.TakeDigits();
  if (digits.empty()) return {};
  Micros fraction = 0;
  for (size_t i = 0; i < 6; ++i) {
    fraction = (fraction * 10) + (i < digits.size() ? digits[i] - '0' : 0);
  }
  return fraction;
}

/// `Z`, `UTC`, `GMT`, `+02`, `+0200`, `-02:30` or `GMT+2`.
std::optional<Micros> TakeOffset(Scanner& scanner) {
  if (TakeWord(scanner, "z") || TakeWord(scanner, "ut")) return 0;
  if (TakeWord(scanner, "utc") || TakeWord(scanner, "gmt")) {
    return TakeSignedOffset(scanner).value_or(0);
  }
  return TakeSignedOffset(scanner);
}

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
      return StoreField(TakeName(scanner, kMonths), fields.date.month);
    case 'd':
      return StoreField(scanner.TakeInt(1, 2), fields.date.day);
    case 'j':
      day_of_year = scanner.TakeInt(1, 3);
      return day_of_year.has_value();
    case 'a':
    case 'A':
      return TakeName(scanner, kWeekdays).has_value();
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

constexpr std::string_view kUnknownSpelling = "if it is one, give the column a `format`";
constexpr std::string_view kAmbiguous =
    "it may be day-first or month-first; set the source's `date_order: day-first` or "
    "`month-first`, or the column's `format`";
constexpr std::string_view kNotDayFirst =
    "it is read day-first; set the source's `date_order: month-first`, or the column's `format`";
constexpr std::string_view kNotMonthFirst =
    "it is read month-first; set the source's `date_order: day-first`, or the column's `format`";

/// A year written as 40 to 68 is as likely one of birth as one of maturity.
constexpr int kFirstDoubtfulYear = 2040;
constexpr std::string_view kDoubtfulCentury =
    "its year may be in either century; give the column a `format`, in which `%y` runs from 1969 "
    "to 2068, or compute it with `sql`";

constexpr auto kOrdinalSuffixes = std::to_array<std::string_view>({"st", "nd", "rd", "th"});
constexpr auto kNumericSeparators = std::to_array<std::string_view>({"-", "/", "."});

/// RFC 2822's zones, in hours east of UTC.
constexpr auto kAmericanZones = std::to_array<std::pair<std::string_view, int>>({{"edt", -4},
                                                                                 {"est", -5},
                                                                                 {"cdt", -5},
                                                                                 {"cst", -6},
                                                                                 {"mdt", -6},
                                                                                 {"mst", -7},
                                                                                 {"pdt", -7},
                                                                                 {"pst", -8}});

/// Reads `[weekday] date [time [zone]]`. A step that gives false has ended the attempt.
class SpellingParser {
 public:
  explicit SpellingParser(std::string_view text) : scanner_(text) {}

  Parsed<WrittenTime> Parse(DateOrder order) {
    if (TakeName(scanner_, kWeekdays)) TakeGap();
    if (!TakeDate() || !TakeTimeAfterDate() || !scanner_.done()) return Refuse(kUnknownSpelling);
    if (!unordered_separator_.empty()) PODIUM_TRY(OrderDayAndMonth(order));
    const int year = fields_.date.year;
    if (short_year_ && year >= kFirstDoubtfulYear) return Refuse(kDoubtfulCentury);
    return fields_.Combine();
  }

 private:
  [[nodiscard]] size_t DigitsAhead() const { return Scanner(scanner_).TakeDigits().size(); }

  /// What may stand around a name: `25-Dec-2024`, `Dec. 25, 2024`.
  void TakeGap() {
    scanner_.TakeAny(kNumericSeparators);
    scanner_.Take(',');
    scanner_.TakeSpaces();
  }

  bool TakeMonthByName() {
    names_month_ = StoreField(TakeName(scanner_, kMonths), fields_.date.month);
    if (names_month_) TakeGap();
    return names_month_;
  }

  bool TakeDay() {
    if (DigitsAhead() > 2 || !StoreField(scanner_.TakeInt(1, 2), fields_.date.day)) return false;
    scanner_.TakeAny(kOrdinalSuffixes);
    return true;
  }

  bool TakeYear() {
    const size_t digits = DigitsAhead();
    short_year_ = digits == 2;
    if (short_year_) return StoreField(TakeTwoDigitYear(scanner_), fields_.date.year);
    return digits == 4 && StoreField(scanner_.TakeInt(4, 4), fields_.date.year);
  }

  /// `/12/`; gives the separator, or empty.
  std::string_view TakeMonthBetweenSeparators() {
    Scanner ahead = scanner_;
    const std::string_view separator = ahead.TakeAny(kNumericSeparators);
    if (separator.empty() || !StoreField(ahead.TakeInt(1, 2), fields_.date.month)) return {};
    if (!ahead.Take(separator)) return {};
    scanner_ = ahead;
    return separator;
  }

  bool TakeDate() {
    const size_t digits = DigitsAhead();
    if (digits == 0) return TakeDateFromMonthName();
    if (digits >= 8) {
      fields_.date = {*scanner_.TakeInt(4, 4), *scanner_.TakeInt(2, 2), *scanner_.TakeInt(2, 2)};
      return true;
    }
    const bool year_first = digits == 4;
    if (!(year_first ? TakeYear() : TakeDay())) return false;
    const std::string_view separator = TakeMonthBetweenSeparators();
    if (separator.empty()) {
      TakeGap();
      if (!TakeMonthByName()) return false;
    }
    if (year_first) return TakeDay();
    unordered_separator_ = separator;
    return TakeYear();
  }

  /// `Dec 25, 2024`, or C's `Dec 25 08:26:00 2024`.
  bool TakeDateFromMonthName() {
    if (!TakeMonthByName() || !TakeDay()) return false;
    TakeGap();
    Scanner ahead = scanner_;
    if (ahead.TakeDigits().size() > 2 || !ahead.Take(':')) return TakeYear();
    return TakeClock() && TakeZone() && TakeYear() && scanner_.done();
  }

  bool TakeTimeAfterDate() {
    if (scanner_.done()) return true;
    if (!scanner_.Take('T') && !scanner_.Take('t') && !scanner_.Take(':')) {
      scanner_.Take(',');
      scanner_.TakeSpaces();
      if (TakeWord(scanner_, "at")) scanner_.TakeSpaces();
    }
    return TakeClock() && TakeZone();
  }

  bool TakeClock() {
    const size_t digits = DigitsAhead();
    const bool basic = digits == 4 || digits == 6;
    if ((digits > 2 && !basic) || !StoreField(scanner_.TakeInt(1, 2), fields_.hour)) return false;
    const bool has_minute = basic || scanner_.Take(':');
    if (has_minute && !StoreField(scanner_.TakeInt(2, 2), fields_.minute)) return false;
    if ((basic ? digits == 6 : scanner_.Take(':')) && !TakeSeconds()) return false;
    scanner_.TakeSpaces();
    fields_.meridiem = TakeMeridiem(scanner_);
    return has_minute || fields_.meridiem != Meridiem::kNone;
  }

  bool TakeSeconds() {
    if (!StoreField(scanner_.TakeInt(2, 2), fields_.second)) return false;
    if (!scanner_.Take('.') && !scanner_.Take(',')) return true;
    const std::optional<Micros> fraction = TakeFraction(scanner_);
    fields_.fraction = fraction.value_or(0);
    return fraction.has_value();
  }

  bool TakeZone() {
    scanner_.TakeSpaces();
    fields_.offset = TakeOffset(scanner_);
    if (!fields_.offset && names_month_) {
      for (const auto& [name, hours] : kAmericanZones) {
        if (TakeWord(scanner_, name)) fields_.offset = hours * kHour;
      }
    }
    scanner_.TakeSpaces();
    return !fields_.offset || TakeZoneRemark();
  }

  /// What adds nothing to an offset: Go's `UTC`, mail's `(CET)`, Java's `[Europe/Paris]`.
  bool TakeZoneRemark() {
    if (*fields_.offset == 0 && TakeWord(scanner_, "utc")) return true;
    const char open = scanner_.Peek();
    if (open != '(' && open != '[') return true;
    if (!scanner_.rest().ends_with(open == '(' ? ')' : ']')) return false;
    scanner_ = Scanner({});
    return true;
  }

  /// The first number was stored as the day, and the second as the month.
  Parsed<void> OrderDayAndMonth(DateOrder order) {
    CivilDate& date = fields_.date;
    if (order == DateOrder::kUnknown) {
      if (unordered_separator_ == "-" && short_year_) {
        return Refuse("its year may be first or last; give the column a `format`");
      }
      const bool dots = unordered_separator_ == ".";
      if (!dots && date.day <= 12 && date.month <= 12 && date.day != date.month) {
        return Refuse(kAmbiguous);
      }
      order = dots || date.day > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    }
    if (order == DateOrder::kMonthFirst) std::swap(date.day, date.month);
    if (date.month <= 12 || date.day > 12) return {};
    return Refuse(order == DateOrder::kDayFirst ? kNotDayFirst : kNotMonthFirst);
  }

  Scanner scanner_;
  TimeFields fields_;
  std::string_view unordered_separator_;  ///< Set for a date such as 01/02/2024.
  bool names_month_ = false;
  bool short_year_ = false;
};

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

Parsed<WrittenTime> ParseSpelledTime(std::string_view text, DateOrder order) {
  return SpellingParser(text).Parse(order);
}

}  // namespace podium::values
