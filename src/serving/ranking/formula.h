#pragma once

#include <functional>

#include "io/sql/analysis/sql_analysis.h"
#include "serving/ranking/inputs.h"

namespace podium::serving {

/// A score or a filter that is computed without DuckDB, which needs longer to start a statement
/// than a whole request may take. It gives what DuckDB gives: 1 for true, and nothing for null and
/// where SQL would raise an error. Thread-safe.
using Formula = std::function<std::optional<double>(const Entity& user, const Entity& item)>;

/// `tree` binds over `inputs`. Empty unless it has only the common operators and functions.
Formula CompileFormula(const sql::ExpressionTree& tree, const std::vector<sql::Column>& inputs);

}  // namespace podium::serving
