#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace podium {

/// A span of time, or an instant counted from 1970-01-01T00:00:00Z.
using Micros = int64_t;

inline constexpr Micros kSecond = 1'000'000;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

struct CivilDate {
  int year;
  int month;  ///< 1 to 12.
  int day;    ///< 1 to 31.
};

/// Division that rounds down, before 1970 too. `divisor` is positive.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

Micros WallClock();

/// Days since 1970-01-01; nothing for a date that does not exist.
std::optional<int32_t> DaysFromCivil(CivilDate date);
CivilDate CivilFromDays(int64_t days);

/// Reads `2026-05-01`, or that with `T` or a space, `09:30[:00[.123]]` and an optional
/// `Z`, `+02`, `+0200` or `+02:00`. Without a zone the time is UTC and `*has_zone` false.
/// Digits past the microsecond are dropped.
std::optional<Micros> ParseIsoInstant(std::string_view text, bool* has_zone = nullptr);

/// Reads `90s`, `15m`, `1h`, `7d` or `2w`.
std::optional<Micros> ParseDuration(std::string_view text);

/// `2026-05-01`.
std::string FormatDate(int64_t days);

/// `09:30:00`, with 3 or 6 decimals if it has a fraction.
std::string FormatTimeOfDay(Micros since_midnight);

/// `2026-05-01T09:30:00Z`.
std::string FormatInstant(Micros instant);

}  // namespace podium
