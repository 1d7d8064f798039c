#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/decimal.h"

namespace podium::iceberg {

enum class Kind {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kStruct,
  kList,
  kMap,
};

/// One primitive value, or null. Its type is known from context:
/// `int64_t` holds int, long, date (days), time and timestamps (microseconds); `double` holds
/// float too; `Int128` is an unscaled decimal; `std::string` also holds uuid, fixed and binary.
using Literal = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

struct Field;

struct Type {
  Kind kind = Kind::kString;
  int precision = 0;  ///< Of a decimal.
  int scale = 0;      ///< Of a decimal.
  int length = 0;     ///< Of a fixed.
  /// A struct's members; a list's `element`; a map's `key` and `value`.
  std::vector<Field> fields;

  bool operator==(const Type&) const;
};

struct Field {
  int id = 0;
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  Literal initial_default;  ///< What files written before the field existed read as.

  bool operator==(const Field&) const = default;
};

struct Schema {
  int id = 0;
  std::vector<Field> fields;

  /// A top-level column; null if there is none.
  [[nodiscard]] const Field* Find(std::string_view name) const;

  /// A field at any depth; null if there is none.
  [[nodiscard]] const Field* FindById(int field_id) const;
};

/// As the specification spells it: `long`, `decimal(12, 2)`, `list<string>`.
std::string TypeName(const Type& type);

}  // namespace podium::iceberg
