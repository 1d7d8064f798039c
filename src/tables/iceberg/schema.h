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

inline constexpr size_t kUuidBytes = 16;

/// One primitive value, or null. Its type is known from context:
/// `int64_t` holds int, long, date (days), time and timestamps (microseconds); `double` holds
/// float too; `Int128` is an unscaled decimal; `std::string` also holds uuid, fixed and binary.
using Literal = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

/// The members of a JSON object that Podium does not model, as text without the braces.
/// They are written back as they came, so that a commit loses nothing of another engine's.
using OtherMembers = std::string;

struct Field;

struct Type {
  Kind kind = Kind::kString;
  int precision = 0;  ///< Of a decimal.
  int scale = 0;      ///< Of a decimal.
  int length = 0;     ///< Of a fixed.
  /// A struct's members; a list's `element`; a map's `key` and `value`.
  std::vector<Field> fields;
  OtherMembers other;

  [[nodiscard]] bool IsNested() const { return kind >= Kind::kStruct; }
  [[nodiscard]] bool IsTimestamp() const {
    return kind == Kind::kTimestamp || kind == Kind::kTimestampTz;
  }

  /// How a `Literal` holds its values.
  [[nodiscard]] bool IsInteger() const;
  [[nodiscard]] bool IsFloatingPoint() const {
    return kind == Kind::kFloat || kind == Kind::kDouble;
  }
  [[nodiscard]] bool IsBytes() const { return kind >= Kind::kString && kind <= Kind::kBinary; }
  [[nodiscard]] bool Is32Bit() const {
    return kind == Kind::kInt || kind == Kind::kDate || kind == Kind::kFloat;
  }

  bool operator==(const Type&) const;
};

struct Field {
  int id = 0;
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  Literal initial_default;  ///< What files written before the field existed read as.
  OtherMembers other;       ///< Defaults are written from here: format version 2 cannot add any.

  bool operator==(const Field&) const = default;
};

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  std::vector<int> identifier_field_ids;
  OtherMembers other;

  /// A top-level column; null if there is none.
  [[nodiscard]] const Field* Find(std::string_view name) const;

  /// A field at any depth; null if there is none.
  [[nodiscard]] const Field* FindById(int field_id) const;

  bool operator==(const Schema&) const = default;
};

/// As the specification spells it: `long`, `decimal(12, 2)`, `list<string>`.
std::string TypeName(const Type& type);

/// Whether `value` is null, or is held as `Literal` says for `type` and within its range.
bool IsValueOf(const Type& type, const Literal& value);

}  // namespace podium::iceberg
