#pragma once

#include <string>
#include <vector>

#include "stages/models/plan/expression_reader.h"
#include "stages/models/plan/plan.h"

namespace podium::models {

/// What one step of DuckDB's plan gives.
struct StepRows {
  NodePtr node;
  std::vector<ColumnId> columns;  ///< In the step's order. The node may have more.
  std::vector<Ordering> order;    ///< If the step, or one just below it, sorts.
};

/// Makes a plan's nodes. A function that takes a `NodePtr&` puts its work on top of that node, or
/// inside it if nothing else reads it.
class Builder {
 public:
  /// `clock` is as in `Scope`.
  explicit Builder(std::string clock) : clock_(std::move(clock)) {}

  [[nodiscard]] Scope ScopeOf(const StepRows& rows) const;
  [[nodiscard]] std::vector<ColumnInfo>& columns() { return columns_; }

  ColumnId NewColumn(ColumnInfo info);

  /// The column that holds `value`, which is added if need be.
  ColumnId Compute(NodePtr& node, const Expression& value, ColumnInfo info);
  ColumnId Compute(StepRows& rows, const iceberg::Json& expression);

  /// Like `Compute`, but a constant stays as it is, and so does a `row(…)`.
  Expression Operand(StepRows& rows, const iceberg::Json& expression);

  /// The same rows under new column ids, for another reader of them.
  StepRows Share(const StepRows& rows);

  /// A projection with just `columns`, whose `values` are over `input`. Null where one is empty.
  [[nodiscard]] NodePtr Rename(NodePtr input, const std::vector<ColumnId>& columns,
                               const std::vector<Expression>& values) const;

  /// Says that `list` is in no known order, and gives the column that others must read instead.
  ColumnId MarkUnordered(NodePtr& node, ColumnId list, const Obstacle& why);

  /// Says that each group has one value of these columns: they are a subquery's parameters, or its
  /// result, of which more rows are an error.
  void MarkOneValue(const std::vector<ColumnId>& columns) { one_value_.insert_range(columns); }
  [[nodiscard]] bool HasOneValue(const Expression& value) const;

  /// Notes the first reason why the whole model cannot be maintained, and gives rows to go on with.
  StepRows Refuse(const Obstacle& why);
  [[nodiscard]] const Obstacle& obstacle() const { return obstacle_; }

 private:
  std::string clock_;
  std::vector<ColumnInfo> columns_;
  std::map<ColumnId, ColumnId> sortable_;
  ColumnSet one_value_;
  Obstacle obstacle_;
};

/// A node that passes on its inputs' columns.
NodePtr NewNode(Node::Kind kind, std::vector<NodePtr> inputs);

/// Adds a column to it.
void Define(Node& node, Definition definition);

/// Keeps the rows for which `condition` holds. It goes down to the joins that it can narrow.
void Filter(NodePtr& node, const Expression& condition);

NodePtr NewJoin(Node::Join kind, NodePtr left, NodePtr right,
                const std::vector<Expression>& conditions);

/// With no aggregates, it gives the distinct keys.
NodePtr NewGroup(NodePtr input, const std::vector<ColumnId>& keys);

std::vector<Expression> ColumnsAsValues(const std::vector<ColumnId>& columns);

}  // namespace podium::models
