#include "base/time.h"

#include <array>
#include <charconv>
#include <chrono>
#include <ctime>

#include "base/text.h"

namespace podium {
namespace {

// The years of <chrono> end at 32767, and other engines' timestamps reach 294247. So dates are
// counted within the 400 years after which the calendar repeats.
constexpr int64_t kDaysPer400Years = 146'097;
constexpr std::array<Micros, 6> kFractionUnits = {100'000, 10'000, 1000, 100, 10, 1};

bool Take(std::string_view& text, char expected) {
  if (text.empty() || text.front() != expected) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeDigits(std::string_view& text, size_t count, int& value) {
  if (text.size() < count) return false;
  value = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!IsDigit(text[i])) return false;
    value = (value * 10) + (text[i] - '0');
  }
  text.remove_prefix(count);
  return true;
}

bool TakeTimeOfDay(std::string_view& text, Micros& time) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  Micros fraction = 0;
  if (!TakeDigits(text, 2, hour) || !Take(text, ':') || !TakeDigits(text, 2, minute)) return false;
  if (Take(text, ':')) {
    if (!TakeDigits(text, 2, second)) return false;
    if (Take(text, '.') || Take(text, ',')) {
      if (text.empty() || !IsDigit(text.front())) return false;
      int digit = 0;
      for (size_t place = 0; TakeDigits(text, 1, digit); ++place) {
        if (place < kFractionUnits.size()) fraction += digit * kFractionUnits[place];
      }
    }
  }
  if (hour > 23 || minute > 59 || second > 59) return false;
  time = (hour * kHour) + (minute * kMinute) + (second * kSecond) + fraction;
  return true;
}

bool ParseZoneOffset(std::string_view text, Micros& offset) {
  if (text == "Z" || text == "z") return true;
  const bool west = Take(text, '-');
  int hours = 0;
  int minutes = 0;
  if ((!west && !Take(text, '+')) || !TakeDigits(text, 2, hours)) return false;
  if ((Take(text, ':') || !text.empty()) && !TakeDigits(text, 2, minutes)) return false;
  if (!text.empty() || hours > 23 || minutes > 59) return false;
  offset = ((hours * kHour) + (minutes * kMinute)) * (west ? -1 : 1);
  return true;
}

}  // namespace

Micros WallClock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (now.tv_sec * kSecond) + (now.tv_nsec / 1000);
}

std::optional<int32_t> DaysFromCivil(CivilDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31) return {};
  const auto in_cycle = std::chrono::year(date.year % 400) / date.month / date.day;
  if (!in_cycle.ok()) return {};
  const int64_t days = std::chrono::sys_days(in_cycle).time_since_epoch().count();
  return static_cast<int32_t>(days + (date.year / 400 * kDaysPer400Years));
}

CivilDate CivilFromDays(int64_t days) {
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(days % kDaysPer400Years)));
  return {static_cast<int>(date.year()) + static_cast<int>(days / kDaysPer400Years * 400),
          static_cast<int>(unsigned{date.month()}), static_cast<int>(unsigned{date.day()})};
}

// Flattened because it runs for every record.
[[gnu::flatten]] std::optional<Micros> ParseIsoInstant(std::string_view text, bool* has_zone) {
  CivilDate date{};
  if (!TakeDigits(text, 4, date.year) || !Take(text, '-') || !TakeDigits(text, 2, date.month) ||
      !Take(text, '-') || !TakeDigits(text, 2, date.day)) {
    return {};
  }
  const std::optional<int32_t> days = DaysFromCivil(date);
  if (!days) return {};

  Micros time = 0;
  Micros offset = 0;
  if (!text.empty()) {
    if (!Take(text, 'T') && !Take(text, 't') && !Take(text, ' ')) return {};
    if (!TakeTimeOfDay(text, time) || (!text.empty() && !ParseZoneOffset(text, offset))) return {};
  }
  if (has_zone != nullptr) *has_zone = !text.empty();
  return (*days * kDay) + time - offset;
}

std::optional<Micros> ParseDuration(std::string_view text) {
  constexpr std::string_view kLetters = "smhdw";
  constexpr std::array kUnits = {kSecond, kMinute, kHour, kDay, 7 * kDay};
  constexpr Micros kLongest = kDay * 366 * 1000;
  if (text.size() < 2 || !kLetters.contains(text.back())) return {};
  const Micros unit = kUnits[kLetters.find(text.back())];
  int64_t count = 0;
  const auto [end, problem] = std::from_chars(&text.front(), &text.back(), count);
  if (problem != std::errc() || end != &text.back() || count < 0 || count > kLongest / unit) {
    return {};
  }
  return count * unit;
}

std::string FormatDate(int64_t days) {
  const CivilDate date = CivilFromDays(days);
  return Format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string FormatTimeOfDay(Micros since_midnight) {
  std::string text = Format("{:02}:{:02}:{:02}", since_midnight / kHour,
                            since_midnight % kHour / kMinute, since_midnight % kMinute / kSecond);
  const Micros fraction = since_midnight % kSecond;
  if (fraction % 1000 != 0) {
    text += Format(".{:06}", fraction);
  } else if (fraction != 0) {
    text += Format(".{:03}", fraction / 1000);
  }
  return text;
}

std::string FormatInstant(Micros instant) {
  const int64_t days = FloorDiv(instant, kDay);
  return Format("{}T{}Z", FormatDate(days), FormatTimeOfDay(((instant % kDay) + kDay) % kDay));
}

}  // namespace podium
