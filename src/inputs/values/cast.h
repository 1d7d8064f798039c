#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "base/result.h"
#include "inputs/values/column_type.h"
#include "inputs/values/dialect.h"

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

/// Casts text, such as a SQL expression's result, by the rules that apply to a record's fields.
/// One per thread.
class TextCaster {
 public:
  /// `rule` has passed `CheckCastRule`.
  explicit TextCaster(const CastRule& rule);
  ~TextCaster();

  /// False if the cast would change the value; `problem` then says why.
  [[nodiscard]] bool Cast(std::string_view text, const Dialect& dialect, Cell& cell,
                          std::string& problem);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace podium::values
