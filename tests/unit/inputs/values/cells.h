#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "inputs/values/json/decoder.h"
#include "support/expect.h"

namespace podium::values {

inline ColumnType Type(std::string_view text) { return testing::Must(ColumnType::Parse(text)); }

/// A cell as the tests' tables spell it. Strings are in single quotes.
inline std::string Show(const Cell& cell, ColumnType type) {
  if (cell.is_null) return "null";
  if (type.list_depth-- > 0) {
    std::vector<std::string> items;
    items.reserve(cell.items.size());
    for (const Cell& item : cell.items) items.push_back(Show(item, type));
    return "[" + Join(items, ",") + "]";
  }
  switch (type.scalar) {
    case Scalar::kString:
      return Format("'{}'", cell.text);
    case Scalar::kJson:
      return std::string(cell.text);
    case Scalar::kFloat:
    case Scalar::kDouble:
      return Format("{}", cell.real);
    case Scalar::kDate:
      return FormatDate(static_cast<int64_t>(cell.integer));
    case Scalar::kTimestamp:
      return FormatInstant(static_cast<Micros>(cell.integer));
    default:
      return FormatDecimal(cell.integer, type.scale);
  }
}

}  // namespace podium::values
