#include "inputs/values/time/time_spelling.h"

#include <array>
#include <utility>

#include "base/result.h"

namespace podium::values {
namespace {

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
    if (TakeWeekdayName(scanner_)) TakeGap();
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
    names_month_ = StoreField(TakeMonthName(scanner_), fields_.date.month);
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

Parsed<WrittenTime> ParseSpelledTime(std::string_view text, DateOrder order) {
  return SpellingParser(text).Parse(order);
}

}  // namespace podium::values
