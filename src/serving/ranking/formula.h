#pragma once

#include <functional>

#include "io/sql/analysis/sql_analysis.h"
#include "serving/ranking/inputs.h"

namespace podium::serving {

struct Operand {
  bool is_null = true;
  double number = 0;                  ///< True is 1.
  const sql::Value* value = nullptr;  ///< Unless it is a computed number.
};

/// An expression that is computed without DuckDB, which needs longer to start a statement than a
/// whole request may take. It gives what DuckDB gives, and null where SQL would raise an error. A
/// result must not outlast the formula or its arguments. Thread-safe.
using Formula = std::function<Operand(const Scope& scope, const Entity& item)>;

/// `tree` binds over `inputs`. Empty unless it has only the common operators and functions.
Formula CompileFormula(const sql::ExpressionTree& tree, const std::vector<sql::Column>& inputs);

}  // namespace podium::serving
