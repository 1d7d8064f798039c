#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/sql/engine.h"

namespace podium::sql {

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
