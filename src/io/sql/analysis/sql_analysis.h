#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// A name in a piece of SQL. `offset` counts bytes from the start of that piece.
struct Mention {
  std::string qualifier;  ///< A table's schema, or what precedes a column's last dot.
  std::string name;
  size_t offset = 0;
  std::string argument;  ///< Of a table function that is given one string literal and no more.
};

struct SqlFacts {
  std::vector<Mention> tables;  ///< Without the query's own WITH names.
  std::vector<Mention> table_functions;
  std::vector<Mention> functions;
  std::vector<Mention> columns;
  std::vector<Mention> clock_reads;  ///< `now()`, `current_date` and their like.
  bool has_subquery = false;
  bool has_window = false;
};

struct SyntaxError {
  std::string message;
  std::string hint;
  size_t offset = 0;
  bool would_run = false;  ///< DuckDB would run it, and give wrong values.
};

/// Parses exactly one SELECT, which may end with a semicolon, with DuckDB's parser.
std::expected<SqlFacts, SyntaxError> AnalyzeQuery(Engine& engine, std::string_view sql);

/// Parses exactly one expression.
std::expected<SqlFacts, SyntaxError> AnalyzeExpression(Engine& engine, std::string_view sql);

/// An expression as DuckDB parses it, before any name or type is resolved.
struct ExpressionTree {
  enum class Form {
    kNull,
    kNumber,
    kText,
    kColumn,  ///< `text` is its dotted name, in lower case.
    /// `text` is a function or operator in lower case, as in `ln` and `*`, or DuckDB's name for a
    /// construct, as in `COMPARE_EQUAL` and `CASE_EXPR`, whose operands are each test and result,
    /// then the default. A cast is `CAST TYPE`.
    kCall,
  };

  Form form = Form::kNull;
  std::string text;
  double number = 0;
  std::vector<ExpressionTree> operands;
};

/// Nothing if `sql` does not parse, or needs more than these forms, as a lambda does.
std::optional<ExpressionTree> ParseExpression(Engine& engine, std::string_view sql);

}  // namespace podium::sql
