#pragma once

#include <functional>
#include <optional>

#include "io/sql/analysis/expression_tree.h"
#include "serving/groups/group.h"

namespace podium::serving {

/// The user or an item, as a score sees it.
struct Subject {
  sql::Value id;
  RowPtr row;

  /// In the order of `features::ScoreMembers`.
  [[nodiscard]] const sql::Value& Member(size_t index) const {
    return index == 0 ? id : row->values[index - 1];
  }
};

/// A score or a filter that is computed without DuckDB, which needs longer to start a statement
/// than a whole request may take. It covers the common operators and functions, and gives what
/// DuckDB gives. Thread-safe.
class Formula {
 public:
  struct Scope;
  struct Operand;
  using Step = std::function<Operand(Scope&)>;

  /// `tree` binds over `inputs`, from `features::ScoreInputs`. Nothing if it is not covered.
  static std::optional<Formula> Compile(const sql::ExpressionTree& tree,
                                        const std::vector<sql::Column>& inputs);

  /// True is 1. Nothing for null, and where SQL would raise an error.
  [[nodiscard]] std::optional<double> Compute(const Subject& user, const Subject& item) const;

 private:
  explicit Formula(Step root) : root_(std::move(root)) {}

  Step root_;
};

struct Formula::Scope {
  const Subject& user;
  const Subject& item;
  bool has_failed = false;
};

struct Formula::Operand {
  bool is_null = true;
  double number = 0;
  const sql::Value* value = nullptr;  ///< Unless it is a computed number.
};

}  // namespace podium::serving
