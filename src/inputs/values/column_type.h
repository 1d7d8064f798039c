#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::values {

enum class Scalar {
  kString,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTimestamp,
  kJson,
};

/// A type that podium.yaml can declare.
struct ColumnType {
  Scalar scalar = Scalar::kString;
  int precision = 0;   ///< Of a decimal.
  int scale = 0;       ///< Of a decimal.
  int list_depth = 0;  ///< 1 for `list<T>`, 2 for `list<list<T>>`.

  /// Reads `long`, `decimal(12,2)` or `list<string>`. The error suggests the nearest type.
  static Result<ColumnType> Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;

  bool operator==(const ColumnType&) const = default;
};

}  // namespace podium::values
