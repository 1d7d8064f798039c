#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "inputs/values/json/json.h"
#include "inputs/values/number.h"
#include "inputs/values/time/time_parser.h"

namespace podium::values {

/// Whether a date or timestamp column can have this `format`.
Result<void> CheckTimeFormat(std::string_view format);

/// By its IANA name. The error suggests the nearest.
Result<const std::chrono::time_zone*> FindTimeZone(std::string_view name);

/// Casts to a date or a timestamp. One per thread.
class TimeCaster {
 public:
  /// `format` and `timezone` are empty, or have passed those checks.
  TimeCaster(bool is_date, const std::string& format, const std::string& timezone);

  /// Days for a date, microseconds for a timestamp.
  Parsed<int64_t> Cast(const JsonNode& node, const Dialect& dialect);

 private:
  [[nodiscard]] Parsed<WrittenTime> Read(const JsonNode& node, const Dialect& dialect) const;
  [[nodiscard]] Parsed<WrittenTime> ReadBareNumber(const Number& number, const JsonNode& node,
                                                   const Dialect& dialect) const;
  Parsed<int64_t> ToDate(const WrittenTime& time);
  Parsed<int64_t> ToInstant(const WrittenTime& time);

  bool is_date_;
  std::string format_;
  std::optional<int> epoch_scale_;  ///< The power of ten from the format's unit to microseconds.
  const std::chrono::time_zone* zone_;  ///< Null for UTC.
  std::chrono::sys_info period_{};      ///< The last that was looked up in `zone_`.
};

}  // namespace podium::values
