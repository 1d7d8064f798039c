#pragma once

#include <map>

#include "stages/models/plan/builder.h"

namespace podium::models {

/// Turns the joins of DuckDB's plans, which its subqueries have become too, into a plan's four.
class JoinReader {
 public:
  explicit JoinReader(Builder& builder) : builder_(builder) {}

  /// `join`, if given, is set to the node that reads `left`.
  StepRows Read(const iceberg::Json& step, StepRows left, StepRows right, NodePtr* join = nullptr);

  /// A filter's condition. Where it is just an IN, null need not be told from false.
  [[nodiscard]] Expression AsCondition(const Expression& condition) const;

 private:
  ColumnId Exists(NodePtr& left, NodePtr right, const std::vector<Expression>& conditions);
  ColumnId Mark(NodePtr& left, const StepRows& right, const std::vector<Expression>& conditions,
                NodePtr* join);
  StepRows FullJoin(const StepRows& left, const StepRows& right,
                    const std::vector<Expression>& conditions);

  Builder& builder_;
  std::map<ColumnId, ColumnId> matches_;  ///< For an IN's result, whether it is true.
};

/// Reorders inner joins so that each has a key where it can, as comma joins may need.
void ConnectJoins(NodePtr& node);

}  // namespace podium::models
