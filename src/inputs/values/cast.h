#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "base/result.h"
#include "inputs/values/column_type.h"
#include "inputs/values/dialect.h"
#include "inputs/values/json/json.h"
#include "inputs/values/time/time_cast.h"

namespace podium::values {

/// A typed value. The column's type says which member holds it.
struct Cell {
  bool is_null = true;
  Int128 integer = 0;       ///< Boolean, int, long, unscaled decimal, date (days), timestamp (µs).
  double real = 0;          ///< Float, double.
  std::string_view text;    ///< String, json. Valid until the next call that fills the cell.
  std::vector<Cell> items;  ///< List.
};

/// A column's `type`, `format`, `timezone` and `split`.
struct CastRule {
  ColumnType type;
  std::string format;
  std::string timezone;
  std::string split;
};

/// Whether the rule makes sense: a known zone, a format and a split that suit the type.
Result<void> CheckCastRule(const CastRule& rule);

/// A node for text that is not a JSON string, such as a CSV cell: it may itself hold JSON.
inline JsonNode TextNode(std::string_view text) {
  return {.kind = JsonKind::kString, .text = text};
}

/// A value as reasons show it: abbreviated, and in quotes if it is text.
std::string ShowValue(const JsonNode& node);

/// Casts values by one rule. One per thread.
class Caster {
 public:
  /// `rule` has passed `CheckCastRule`.
  explicit Caster(const CastRule& rule)
      : rule_(rule), time_(rule.type.scalar == Scalar::kDate, rule.format, rule.timezone) {}

  /// False if the cast would change the value; `cell` is then null and `problem` says why. The cell
  /// views the value's text, or this object's until the next call.
  [[nodiscard]] bool Cast(const JsonNode& node, const Dialect& dialect, Cell& cell,
                          std::string& problem);
  [[nodiscard]] bool Cast(std::string_view text, const Dialect& dialect, Cell& cell,
                          std::string& problem) {
    return Cast(TextNode(text), dialect, cell, problem);
  }

 private:
  /// `depth` counts the lists that are still to be opened.
  bool CastAtDepth(const JsonNode& node, int depth, const Dialect& dialect, Cell& cell,
                   std::string& problem);
  bool CastList(const JsonNode& node, int depth, const Dialect& dialect, Cell& cell,
                std::string& problem);
  bool CastPieces(std::string_view text, const Dialect& dialect, Cell& cell, std::string& problem);
  Parsed<void> CastScalar(const JsonNode& node, const Dialect& dialect, Cell& cell);
  Parsed<void> CastJson(const JsonNode& node, Cell& cell);
  [[nodiscard]] std::string Describe(const JsonNode& node, int depth, std::string_view why) const;

  CastRule rule_;
  TimeCaster time_;
  JsonParser parser_;  ///< For text that holds JSON.
  std::string scratch_;
};

}  // namespace podium::values
