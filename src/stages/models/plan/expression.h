#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace podium::models {

/// A column of a plan, by its place in `Plan::columns`.
using ColumnId = int;
using ColumnSet = std::set<ColumnId>;

/// Its name in generated SQL.
std::string NameOf(ColumnId column);

/// SQL text with holes for columns and the clock, so that it can be moved and run as of any time.
struct Expression {
  enum class Kind {
    kText,  ///< `text`, then `parts`. So are the next four.
    kComparison,
    kAnd,
    kCast,
    kLambda,  ///< Its parts may name the lambda's parameters, and mean nothing alone.
    kColumn,
    kClock,
    kTieBreak,  ///< A hash of the whole input row.
    kUnknown,   ///< `text` says why it cannot be maintained, which matters only if it is used.
  };

  Expression() = default;
  Expression(std::string sql) : text(std::move(sql)) {}
  Expression(const char* sql) : text(sql) {}

  static Expression Of(Kind kind, std::vector<Expression> parts = {});
  static Expression Column(ColumnId column);
  static Expression Unknown(std::string why);
  static Expression Compare(Expression left, std::string comparison, Expression right);
  static Expression Cast(Expression value, const std::string& type);

  /// `items`, with `separator` between them.
  static Expression List(std::vector<Expression> items, const char* separator = ", ");

  // Of a comparison.
  [[nodiscard]] const Expression& left() const { return parts[1]; }
  [[nodiscard]] const std::string& comparison() const { return parts[3].text; }
  [[nodiscard]] const Expression& right() const { return parts[5]; }

  /// The first part of this kind, at any depth; null if there is none.
  [[nodiscard]] const Expression* Find(Kind wanted) const;
  [[nodiscard]] bool ReadsClock() const { return Find(Kind::kClock) != nullptr; }
  [[nodiscard]] ColumnSet Columns() const;

  /// Whether it reads a column, and only those among `columns`.
  [[nodiscard]] bool IsOver(const std::vector<ColumnId>& columns) const;

  /// Whether it is a column, perhaps cast, and so null whenever that is.
  [[nodiscard]] bool IsStrict() const;

  /// The conditions that must all hold for it to.
  [[nodiscard]] std::vector<Expression> Conjuncts() const;

  [[nodiscard]] Expression Substitute(const std::function<Expression(ColumnId)>& value_of) const;
  [[nodiscard]] std::string ToSql(const std::string& clock = "",
                                  const std::string& tie_break = "") const;

  bool operator==(const Expression&) const = default;

  Kind kind = Kind::kText;
  std::string text;
  ColumnId column = 0;
  std::vector<Expression> parts;
};

/// The parts, one after another.
inline Expression Sql(std::vector<Expression> parts) {
  return Expression::Of(Expression::Kind::kText, std::move(parts));
}

inline constexpr const char* kSameValue = "IS NOT DISTINCT FROM";

/// Adds the innermost comparisons that read the clock. False if something else reads it too, so
/// that any row's value may change with it.
bool FindClockTests(const Expression& expression, std::vector<Expression>& tests);

}  // namespace podium::models
