#pragma once

#include <memory>
#include <optional>
#include <string>

#include "inputs/values/cast.h"
#include "inputs/values/json/json.h"
#include "inputs/values/number.h"
#include "inputs/values/time/time_fields.h"
#include "inputs/values/time/time_zone.h"

namespace podium::values {

/// Whether a date or timestamp column can have this `format`.
Result<void> CheckTimeFormat(std::string_view format);

/// Casts to a date or a timestamp. One per thread.
class TimeCaster {
 public:
  /// `rule` has passed `CheckCastRule`.
  explicit TimeCaster(const CastRule& rule);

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
  std::unique_ptr<TimeZone> zone_;  ///< Null for UTC.
};

}  // namespace podium::values
