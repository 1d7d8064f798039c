#include "stages/models/plan/expression.h"

#include <algorithm>

namespace podium::models {

std::string NameOf(ColumnId column) { return "c" + std::to_string(column); }

Expression Expression::Of(Kind kind, std::vector<Expression> parts) {
  Expression whole;
  whole.kind = kind;
  whole.parts = std::move(parts);
  return whole;
}

Expression Expression::Column(ColumnId column) {
  Expression reference = Of(Kind::kColumn);
  reference.column = column;
  return reference;
}

Expression Expression::Unknown(std::string why) {
  Expression unknown(std::move(why));
  unknown.kind = Kind::kUnknown;
  return unknown;
}

Expression Expression::Compare(Expression left, std::string comparison, Expression right) {
  return Of(Kind::kComparison,
            {"(", std::move(left), " ", std::move(comparison), " ", std::move(right), ")"});
}

Expression Expression::Cast(Expression value, const std::string& type) {
  return Of(Kind::kCast, {"CAST(", std::move(value), " AS " + type + ")"});
}

Expression Expression::List(std::vector<Expression> items, const char* separator) {
  Expression list;
  for (Expression& item : items) {
    if (!list.parts.empty()) list.parts.emplace_back(separator);
    list.parts.push_back(std::move(item));
  }
  return list;
}

const Expression* Expression::Find(Kind wanted) const {
  if (kind == wanted) return this;
  for (const Expression& part : parts) {
    if (const Expression* found = part.Find(wanted)) return found;
  }
  return nullptr;
}

ColumnSet Expression::Columns() const {
  if (kind == Kind::kColumn) return {column};
  ColumnSet columns;
  for (const Expression& part : parts) columns.merge(part.Columns());
  return columns;
}

bool Expression::IsOver(const std::vector<ColumnId>& columns) const {
  const ColumnSet read = Columns();
  return !read.empty() &&
         std::ranges::all_of(read, [&](ColumnId id) { return std::ranges::contains(columns, id); });
}

bool Expression::IsStrict() const {
  return kind == Kind::kColumn || (kind == Kind::kCast && parts[1].IsStrict());
}

std::vector<Expression> Expression::Conjuncts() const {
  if (kind != Kind::kAnd) return {*this};
  std::vector<Expression> conjuncts;
  // Brackets and the word itself stand between them.
  for (size_t i = 1; i < parts.size(); i += 2) conjuncts.append_range(parts[i].Conjuncts());
  return conjuncts;
}

Expression Expression::Substitute(const std::function<Expression(ColumnId)>& value_of) const {
  if (kind == Kind::kColumn) return value_of(column);
  Expression whole = Of(kind);
  whole.text = text;
  whole.parts.reserve(parts.size());
  for (const Expression& part : parts) whole.parts.push_back(part.Substitute(value_of));
  return whole;
}

std::string Expression::ToSql(const std::string& clock, const std::string& tie_break) const {
  if (kind == Kind::kColumn) return NameOf(column);
  if (kind == Kind::kClock) return clock;
  if (kind == Kind::kTieBreak) return tie_break;
  std::string sql = text;
  for (const Expression& part : parts) sql += part.ToSql(clock, tie_break);
  return sql;
}

bool FindClockTests(const Expression& expression, std::vector<Expression>& tests) {
  using Kind = Expression::Kind;
  if (!expression.ReadsClock()) return true;
  if (expression.kind == Kind::kClock || expression.kind == Kind::kLambda) return false;
  const bool are_tested = std::ranges::all_of(
      expression.parts, [&](const Expression& part) { return FindClockTests(part, tests); });
  if (are_tested || expression.kind != Kind::kComparison) return are_tested;
  if (!std::ranges::contains(tests, expression)) tests.push_back(expression);
  return true;
}

}  // namespace podium::models
