#include "stages/models/plan/builder.h"

#include <algorithm>

#include "base/text.h"

namespace podium::models {
namespace {

using Kind = Node::Kind;

bool LeadsToJoin(const Node& node) {
  if (node.is_shared) return false;
  if (node.kind == Kind::kJoin) return true;
  return (node.kind == Kind::kProject || node.kind == Kind::kFilter || node.kind == Kind::kUnnest ||
          node.kind == Kind::kGroup) &&
         LeadsToJoin(node.input());
}

void AddJoinCondition(Node& join, const Expression& condition) {
  const bool is_equality = condition.kind == Expression::Kind::kComparison &&
                           (condition.comparison() == "=" || condition.comparison() == kSameValue);
  if (is_equality) {
    JoinKey key{condition.left(), condition.right(), condition.comparison() == kSameValue};
    if (!key.left.IsOver(join.inputs[0]->columns)) std::swap(key.left, key.right);
    if (key.left.IsOver(join.inputs[0]->columns) && key.right.IsOver(join.inputs[1]->columns)) {
      join.join_keys.push_back(std::move(key));
      return;
    }
  }
  join.conditions.push_back(condition);
}

/// False if the condition must stay above the node.
bool MoveInto(Node& node, const Expression& condition) {
  if (!LeadsToJoin(node) || condition.Columns().empty()) return false;
  const bool is_inner_join = node.kind == Kind::kJoin && node.join == Node::Join::kInner;
  if (node.kind == Kind::kProject) {
    Filter(node.inputs[0], node.Below(condition));
  } else if (condition.IsOver(node.kind == Kind::kGroup ? node.keys : node.input().columns)) {
    Filter(node.inputs[0], condition);
  } else if (is_inner_join && condition.IsOver(node.inputs[1]->columns)) {
    Filter(node.inputs[1], condition);
  } else if (!is_inner_join || condition.ReadsClock()) {
    return false;
  } else {
    AddJoinCondition(node, condition);
  }
  return true;
}

}  // namespace

Scope Builder::ScopeOf(const StepRows& rows) const {
  Scope scope{ColumnsAsValues(rows.columns), clock_, sortable_};
  std::erase_if(scope.sortable, [&](const auto& pair) {
    return !std::ranges::contains(rows.node->columns, pair.second);
  });
  return scope;
}

ColumnId Builder::NewColumn(ColumnInfo info) {
  columns_.push_back(std::move(info));
  return static_cast<ColumnId>(columns_.size() - 1);
}

ColumnId Builder::Compute(NodePtr& node, const Expression& value, ColumnInfo info) {
  if (value.kind == Expression::Kind::kColumn) return value.column;
  // Below a product, so that a later condition on it still finds the product's two sides.
  const bool is_product = node->kind == Kind::kJoin && node->join == Node::Join::kInner &&
                          node->join_keys.empty() && node->conditions.empty() && !node->is_shared;
  if (is_product && value.IsOver(node->input().columns)) {
    const ColumnId column = Compute(node->inputs[0], value, std::move(info));
    if (!std::ranges::contains(node->columns, column)) node->columns.push_back(column);
    return column;
  }
  const bool can_add = node->kind == Kind::kProject && !node->is_shared &&
                       (value.Columns().empty() || node->Below(value) == value);
  if (!can_add) node = NewNode(Kind::kProject, {node});
  const auto same = std::ranges::find(node->definitions, value, &Definition::value);
  if (same != node->definitions.end() && columns_[same->column].type == info.type) {
    return same->column;
  }
  if (info.label.empty() && !value.Columns().empty()) {
    info.label = columns_[*value.Columns().begin()].label;
  }
  const ColumnId column = NewColumn(std::move(info));
  Define(*node, {column, value});
  return column;
}

ColumnId Builder::Compute(StepRows& rows, const iceberg::Json& expression) {
  return Compute(rows.node, ReadExpression(expression, ScopeOf(rows)), Describe(expression));
}

Expression Builder::Operand(StepRows& rows, const iceberg::Json& expression) {
  Expression value = ReadExpression(expression, ScopeOf(rows));
  const ColumnInfo info = Describe(expression);
  if (info.has_unnamed_struct || (value.Columns().empty() && !value.ReadsClock())) return value;
  return Expression::Column(Compute(rows.node, value, info));
}

StepRows Builder::Share(const StepRows& rows) {
  rows.node->is_shared = true;
  StepRows shared;
  std::vector<Expression> values = ColumnsAsValues(rows.columns);
  for (const ColumnId column : rows.columns) shared.columns.push_back(NewColumn(columns_[column]));
  std::vector<ColumnId> columns = shared.columns;
  for (const auto& [value, direction] : rows.order) {
    columns.push_back(NewColumn(columns_[value.column]));
    values.push_back(value);
    shared.order.push_back({Expression::Column(columns.back()), direction});
  }
  shared.node = Rename(rows.node, columns, values);
  return shared;
}

NodePtr Builder::Rename(NodePtr input, const std::vector<ColumnId>& columns,
                        const std::vector<Expression>& values) const {
  NodePtr node = NewNode(Kind::kProject, {std::move(input)});
  node->columns.clear();
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool is_null = i >= values.size() || values[i] == Expression();
    Define(*node,
           {columns[i], is_null ? Expression::Cast("NULL", columns_[columns[i]].type) : values[i]});
  }
  return node;
}

ColumnId Builder::MarkUnordered(NodePtr& node, ColumnId list, const Obstacle& why) {
  if (node->kind != Kind::kProject) node = NewNode(Kind::kProject, {node});
  const ColumnId marked = NewColumn(columns_[list]);
  Define(*node, {marked, Expression::Unknown(why)});
  sortable_[marked] = list;
  return marked;
}

bool Builder::HasOneValue(const Expression& value) const {
  return std::ranges::includes(one_value_, value.Columns());
}

StepRows Builder::Refuse(const Obstacle& why) {
  if (obstacle_.empty()) obstacle_ = why;
  return {NewNode(Kind::kConstant, {})};
}

NodePtr NewNode(Kind kind, std::vector<NodePtr> inputs) {
  auto node = std::make_shared<Node>();
  node->kind = kind;
  for (const NodePtr& input : inputs) {
    node->columns.append_range(input->columns);
    if (kind == Kind::kUnion) break;
  }
  node->inputs = std::move(inputs);
  return node;
}

void Define(Node& node, Definition definition) {
  node.columns.push_back(definition.column);
  node.definitions.push_back(std::move(definition));
}

void Filter(NodePtr& node, const Expression& condition) {
  for (const Expression& conjunct : condition.Conjuncts()) {
    if (MoveInto(*node, conjunct)) continue;
    if (node->kind != Kind::kFilter || node->is_shared) node = NewNode(Kind::kFilter, {node});
    node->conditions.push_back(conjunct);
  }
}

NodePtr NewJoin(Node::Join kind, NodePtr left, NodePtr right,
                const std::vector<Expression>& conditions) {
  NodePtr node = NewNode(Kind::kJoin, {std::move(left), std::move(right)});
  node->join = kind;
  if (kind == Node::Join::kExists) node->columns = node->input().columns;
  for (const Expression& condition : conditions) {
    if (kind == Node::Join::kInner) {
      Filter(node, condition);
      continue;
    }
    for (const Expression& conjunct : condition.Conjuncts()) {
      if (conjunct.IsOver(node->inputs[1]->columns)) {
        Filter(node->inputs[1], conjunct);
      } else {
        AddJoinCondition(*node, conjunct);
      }
    }
  }
  return node;
}

NodePtr NewGroup(NodePtr input, const std::vector<ColumnId>& keys) {
  NodePtr node = NewNode(Kind::kGroup, {std::move(input)});
  for (const ColumnId key : keys) {
    if (!std::ranges::contains(node->keys, key)) node->keys.push_back(key);
  }
  node->columns = node->keys;
  return node;
}

std::vector<Expression> ColumnsAsValues(const std::vector<ColumnId>& columns) {
  std::vector<Expression> values;
  values.reserve(columns.size());
  for (const ColumnId column : columns) values.push_back(Expression::Column(column));
  return values;
}

}  // namespace podium::models
