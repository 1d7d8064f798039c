#include "inputs/values/time/time_cast.h"

#include <array>
#include <utility>
#include <vector>

namespace podium::values {
namespace {

namespace chrono = std::chrono;

constexpr int64_t kFirstDay = -719'162;  // 0001-01-01
constexpr int64_t kLastDay = 2'932'896;  // 9999-12-31
constexpr std::string_view kOutsideYears = "it is outside the years 1 to 9999";

/// The day numbers that spreadsheets give to 1970 through 2099.
constexpr int kFirstSpreadsheetDay = 25'569;
constexpr int kLastSpreadsheetDay = 73'050;

constexpr std::string_view kEpochDays = "epoch_days";
constexpr std::string_view kSpreadsheetDays = "spreadsheet_days";
constexpr auto kEpochScales = std::to_array<std::pair<std::string_view, int>>(
    {{"epoch_s", 6}, {"epoch_ms", 3}, {"epoch_us", 0}, {"epoch_ns", -3}});

std::optional<int> ScaleOfFormat(std::string_view format) {
  for (const auto& [name, scale] : kEpochScales) {
    if (format == name) return scale;
  }
  return {};
}

/// Such a number is a time after 2286 in one unit, and one of 1970 to 1973 in the next.
bool HasTwoUnits(int64_t digits) { return digits == 11 || digits == 14 || digits == 17; }

/// Each unit takes the numbers that fall between 1973 and 2286 in it; seconds take smaller ones
/// too.
int ScaleOfMagnitude(int64_t digits) {
  if (digits <= 11) return 6;
  if (digits <= 14) return 3;
  return digits <= 17 ? 0 : -3;
}

bool IsInRange(Int128 time) {
  return time >= Int128{kFirstDay} * kDay && time < Int128{kLastDay + 1} * kDay;
}

Parsed<WrittenTime> FromEpoch(const Number& number, int scale) {
  const std::optional<Int128> instant = ToScaled(number, scale, Rounding::kDown);
  if (!instant || !IsInRange(*instant)) return Refuse(kOutsideYears);
  return WrittenTime{.local = static_cast<Micros>(*instant), .offset = 0};
}

Parsed<WrittenTime> FromEpochDays(const Number& number) {
  const std::optional<Int128> days = ToScaled(number, 0, Rounding::kExact);
  if (!days) return Refuse("it is not a whole number of days");
  if (*days < kFirstDay || *days > kLastDay) return Refuse(kOutsideYears);
  return WrittenTime{.local = static_cast<Micros>(*days) * kDay};
}

/// Days since 1899-12-30, with the time of day as a fraction, to the nearest second.
Parsed<WrittenTime> FromSpreadsheetDays(const Number& number) {
  constexpr int kDecimals = 9;
  constexpr Int128 kOneDay = 1'000'000'000;
  constexpr Int128 kDayOf1970 = kFirstSpreadsheetDay;
  constexpr Int128 kFirstTrueDay = 61;  // Before it, spreadsheets count a 29 February 1900.
  const std::optional<Int128> days = ToScaled(number, kDecimals, Rounding::kDown);
  if (!days || *days < kFirstTrueDay * kOneDay || *days / kOneDay - kDayOf1970 > kLastDay) {
    return Refuse("it is not a day from March 1900 to 9999");
  }
  const Int128 seconds = ((*days * (kDay / kSecond)) + (kOneDay / 2)) / kOneDay;
  return WrittenTime{.local = static_cast<Micros>((seconds * kSecond) - (kDayOf1970 * kDay))};
}

bool IsNumberFormat(std::string_view format) {
  return format == kEpochDays || format == kSpreadsheetDays || ScaleOfFormat(format);
}

bool IsSpreadsheetDay(const Number& number) {
  const Int128 day = ToScaled(number, 0, Rounding::kDown).value_or(0);
  return day >= kFirstSpreadsheetDay && day <= kLastSpreadsheetDay;
}

chrono::seconds WholeSeconds(Micros time) { return chrono::seconds(FloorDiv(time, kSecond)); }

std::string SuggestZone(std::string_view name, const chrono::tzdb& database) {
  std::vector<std::string> names;
  names.reserve(database.zones.size() + database.links.size());
  for (const auto& zone : database.zones) names.emplace_back(zone.name());
  for (const auto& link : database.links) names.emplace_back(link.name());
  std::string hint = DidYouMean(name, names);
  return hint.empty() ? "use an IANA name, such as `Europe/London`" : hint;
}

}  // namespace

Result<void> CheckTimeFormat(std::string_view format) {
  if (IsNumberFormat(format)) return {};
  return CheckTimePattern(format);
}

/// The pinned libstdc++ reads ../share/zoneinfo/tzdata.zi beside the program, and without that file
/// the copy built into it. Neither needs an environment variable or the system's zones.
Result<const chrono::time_zone*> FindTimeZone(std::string_view name) {
  const chrono::tzdb* database = nullptr;
  try {
    database = &chrono::get_tzdb();
    return database->locate_zone(name);
  } catch (const std::exception& error) {
    if (database == nullptr) {
      return Fail(Code::kIo, Format("cannot load the time zone database: {}", error.what()));
    }
    return Fail(Code::kInvalidProject, Format("unknown time zone `{}`", name),
                SuggestZone(name, *database));
  }
}

TimeCaster::TimeCaster(bool is_date, const std::string& format, const std::string& timezone)
    : is_date_(is_date),
      format_(format),
      epoch_scale_(ScaleOfFormat(format)),
      zone_(timezone.empty() ? nullptr : chrono::locate_zone(timezone)) {}

Parsed<int64_t> TimeCaster::Cast(const JsonNode& node, const Dialect& dialect) {
  if (node.kind != JsonKind::kString && node.kind != JsonKind::kNumber) return Refuse();
  if (!is_date_ && format_.empty()) {
    // The usual case, which the general route reads the same way but more slowly.
    bool has_zone = false;
    const std::optional<Micros> instant = ParseIsoInstant(node.text, &has_zone);
    if (instant && (has_zone || !zone_) && IsInRange(*instant)) return *instant;
  }
  const WrittenTime time = PODIUM_TRY(Read(node, dialect));
  return is_date_ ? ToDate(time) : ToInstant(time);
}

Parsed<WrittenTime> TimeCaster::Read(const JsonNode& node, const Dialect& dialect) const {
  const std::string_view text = TrimSpaces(node.text);
  if (!format_.empty() && !IsNumberFormat(format_)) {
    return ParseTimeByPattern(text, format_);
  }
  const std::optional<Number> number = ParsePlainNumber(text);
  if (!number) {
    if (format_.empty()) return ParseSpelledTime(text, dialect.date_order);
    return Refuse("the column's `format` asks for a number");
  }
  PODIUM_TRY(CheckNoDigitsLost(*number, dialect));
  if (format_.empty()) return ReadBareNumber(*number, node, dialect);
  if (format_ == kSpreadsheetDays) return FromSpreadsheetDays(*number);
  return epoch_scale_ ? FromEpoch(*number, *epoch_scale_) : FromEpochDays(*number);
}

Parsed<WrittenTime> TimeCaster::ReadBareNumber(const Number& number, const JsonNode& node,
                                               const Dialect& dialect) const {
  const std::string_view digits = number.whole;
  if (!number.negative && number.exponent == 0) {
    const bool is_whole = number.fraction.find_first_not_of('0') == std::string_view::npos;
    const bool recent = digits.starts_with("19") || digits.starts_with("20");
    if (is_whole && (digits.size() == 8 || (digits.size() == 14 && recent))) {
      if (const auto time = ParseSpelledTime(digits, DateOrder::kUnknown)) return time;
    }
    if (digits.size() == 8) {
      return Refuse("8 digits are read as yyyymmdd; set the column's `format`, such as `epoch_s`");
    }
  }
  const int64_t magnitude = Magnitude(number);
  if (dialect.tabular && magnitude == 5 && IsSpreadsheetDay(number)) {
    return Refuse(
        "if it is a spreadsheet's day number, set the column's `format: spreadsheet_days`");
  }
  if (is_date_ && magnitude < 8) {
    if (node.kind == JsonKind::kNumber) return FromEpochDays(number);
    return Refuse("if it counts days since 1970, set the column's `format: epoch_days`");
  }
  if (HasTwoUnits(magnitude)) {
    return Refuse("its unit is unclear; set the column's `format`, such as `epoch_ms`");
  }
  return FromEpoch(number, ScaleOfMagnitude(magnitude));
}

Parsed<int64_t> TimeCaster::ToDate(const WrittenTime& time) {
  Micros local = time.local;
  if (local % kDay != 0 && time.offset) {
    local -= *time.offset;
    if (zone_)
      local += zone_->get_info(chrono::sys_seconds(WholeSeconds(local))).offset.count() * kSecond;
  }
  if (local % kDay != 0) return Refuse("its time of day would be lost; use `timestamp`");
  if (!IsInRange(local)) return Refuse(kOutsideYears);
  return local / kDay;
}

/// A reading that the clock skipped or showed twice takes the offset from before the change.
Parsed<int64_t> TimeCaster::ToInstant(const WrittenTime& time) {
  Micros instant = time.local - time.offset.value_or(0);
  if (zone_ && !time.offset) {
    // The database takes a lock, so the last period answers for readings well inside it.
    constexpr chrono::days kMargin(2);
    const chrono::sys_seconds roughly(WholeSeconds(time.local));
    if (roughly - kMargin < period_.begin || roughly + kMargin >= period_.end) {
      period_ = zone_->get_info(chrono::local_seconds(WholeSeconds(time.local))).first;
    }
    instant -= period_.offset.count() * kSecond;
  }
  if (!IsInRange(instant)) return Refuse(kOutsideYears);
  return instant;
}

}  // namespace podium::values
