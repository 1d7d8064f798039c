#include "inputs/values/dialect.h"

#include "base/text.h"

namespace podium::values {

Dialect Dialect::Parse(std::string_view text) {
  Dialect dialect;
  const std::vector<std::string> words = Split(text, " ");
  dialect.tabular = !words.empty() && (words.front() == "csv" || words.front() == "xlsx");
  for (const std::string& word : words) {
    if (word == "decimal=point") dialect.decimal_mark = DecimalMark::kPoint;
    if (word == "decimal=comma") dialect.decimal_mark = DecimalMark::kComma;
    if (word == "dates=day-first") dialect.date_order = DateOrder::kDayFirst;
    if (word == "dates=month-first") dialect.date_order = DateOrder::kMonthFirst;
  }
  return dialect;
}

std::string RenderDialect(std::string_view format, const Dialect& dialect) {
  std::string text(format);
  if (dialect.decimal_mark == DecimalMark::kPoint) text += " decimal=point";
  if (dialect.decimal_mark == DecimalMark::kComma) text += " decimal=comma";
  if (dialect.date_order == DateOrder::kDayFirst) text += " dates=day-first";
  if (dialect.date_order == DateOrder::kMonthFirst) text += " dates=month-first";
  return text;
}

}  // namespace podium::values
