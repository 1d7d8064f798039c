#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/sql/relation.h"

namespace podium::sql {

enum class Kind {
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInteger,
  kBigInt,
  kHugeInt,
  kUTinyInt,
  kUSmallInt,
  kUInteger,
  kUBigInt,
  kUHugeInt,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampOtherUnit,  ///< Seconds, milliseconds or nanoseconds.
  kVarchar,
  kJson,
  kBlob,
  kUuid,
  kEnum,
  kNull,
  kStruct,
  kList,
  kArray,
  kMap,
  kOther,  ///< Intervals, bit strings, unions and the like.
};

struct Column;

/// A DuckDB type.
struct Type {
  Kind kind = Kind::kVarchar;
  int precision = 0;
  int scale = 0;
  /// A struct's members; a list's or array's `element`; a map's `key` and `value`.
  std::vector<Column> children;

  static Type ListOf(Type element);

  /// As SQL spells it. A kind that needs more than this struct holds gives the nearest type that
  /// can be read back: VARCHAR, TIMESTAMP or a list.
  [[nodiscard]] std::string ToSql() const;

  /// Whether `Vector` can read it, at every depth.
  [[nodiscard]] bool IsReadable() const;

  /// Whether it is a date, or a timestamp in microseconds.
  [[nodiscard]] bool IsTime() const;

  bool operator==(const Type&) const;
};

struct Column {
  std::string name;
  Type type;

  bool operator==(const Column&) const = default;
};

inline bool IsNumber(Kind kind) { return kind >= Kind::kTinyInt && kind <= Kind::kDecimal; }

/// The integers that a table can store.
inline bool IsIntOrLong(Kind kind) { return kind == Kind::kInteger || kind == Kind::kBigInt; }

/// Whether keys of these types can be compared without changing either.
inline bool CanMatch(const Type& left, const Type& right) {
  return left == right || (IsIntOrLong(left.kind) && IsIntOrLong(right.kind));
}

std::vector<std::string> NamesOf(const std::vector<Column>& columns);

/// Ignores case, as SQL does. Null if there is none.
const Column* FindColumn(const std::vector<Column>& columns, std::string_view name);

/// These columns, and no rows.
Relation EmptyRelation(const std::vector<Column>& columns);

}  // namespace podium::sql
