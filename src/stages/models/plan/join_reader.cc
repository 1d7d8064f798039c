#include "stages/models/plan/join_reader.h"

#include <algorithm>

#include "stages/models/plan/bound_values.h"
#include "stages/models/plan/group_reader.h"

namespace podium::models {
namespace {

using iceberg::Json;

std::vector<ColumnId> Both(std::vector<ColumnId> left, const std::vector<ColumnId>& right) {
  left.append_range(right);
  return left;
}

bool IsInnerJoin(const Node& node) {
  return node.kind == Node::Kind::kJoin && node.join == Node::Join::kInner;
}

void Flatten(const NodePtr& join, std::vector<NodePtr>& sides,
             std::vector<Expression>& conditions) {
  conditions.append_range(join->conditions);
  for (const JoinKey& key : join->join_keys) {
    conditions.push_back(
        Expression::Compare(key.left, key.matches_null ? kSameValue : "=", key.right));
  }
  for (const NodePtr& input : join->inputs) {
    if (IsInnerJoin(*input) && !input->is_shared) {
      Flatten(input, sides, conditions);
    } else {
      sides.push_back(input);
    }
  }
}

/// With those of the `conditions` that need both sides and no more.
NodePtr JoinWith(const NodePtr& left, const NodePtr& right,
                 const std::vector<Expression>& conditions) {
  NodePtr join = NewJoin(Node::Join::kInner, left, right, {});
  for (const Expression& condition : conditions) {
    if (condition.IsOver(join->columns) && !condition.IsOver(left->columns))
      Filter(join, condition);
  }
  return join;
}

void ConnectEach(NodePtr& node, std::set<const Node*>& seen) {
  if (node->is_shared && !seen.insert(node.get()).second) return;
  if (!IsInnerJoin(*node)) {
    for (NodePtr& input : node->inputs) ConnectEach(input, seen);
    return;
  }
  std::vector<NodePtr> sides;
  std::vector<Expression> conditions;
  Flatten(node, sides, conditions);
  for (NodePtr& side : sides) ConnectEach(side, seen);
  NodePtr joined = sides.front();
  sides.erase(sides.begin());
  while (!sides.empty()) {
    auto next = std::ranges::find_if(sides, [&](const NodePtr& side) {
      return !JoinWith(joined, side, conditions)->join_keys.empty();
    });
    if (next == sides.end()) next = sides.begin();
    joined = JoinWith(joined, *next, conditions);
    sides.erase(next);
  }
  joined->is_shared = node->is_shared;
  *node = *joined;
}

}  // namespace

StepRows JoinReader::Read(const Json& step, StepRows left, StepRows right, NodePtr* join) {
  const std::vector<ColumnId> columns = Both(left.columns, right.columns);
  std::vector<Expression> conditions;
  for (const Json& condition : step.Peek("conditions").Items()) {
    // As columns, which leaves the clock to the projections below.
    const Expression ours = builder_.Operand(left, condition.Peek("left"));
    const Expression theirs = builder_.Operand(right, condition.Peek("right"));
    conditions.push_back(Compared(ours, condition.Peek("comparison").String(), theirs));
  }
  for (const char* member : {"condition", "predicate"}) {
    if (!step.Peek(member).exists()) continue;
    conditions.push_back(ReadExpression(step.Peek(member), builder_.ScopeOf({left.node, columns})));
  }

  const std::string type =
      step.Peek("join_type").exists() ? step.Peek("join_type").String() : "INNER";
  NodePtr node = left.node;
  NodePtr unused;
  if (join == nullptr) join = &unused;
  if (type == "MARK") {
    const ColumnId mark = Mark(node, right, conditions, join);
    return {node, Both(left.columns, {mark})};
  }
  if (type == "SEMI" || type == "ANTI") {
    const ColumnId exists = Exists(node, right.node, conditions);
    *join = node;
    Filter(node, Sql({type == "ANTI" ? "NOT " : "", Expression::Column(exists)}));
    return {node, left.columns};
  }
  if (type == "FULL" || type == "OUTER") return FullJoin(left, right, conditions);
  if (type == "RIGHT") return {NewJoin(Node::Join::kLeft, right.node, node, conditions), columns};
  if (type != "INNER" && type != "LEFT" && type != "SINGLE") return builder_.Refuse(kCannotFollow);
  const Node::Join outer = type == "LEFT" ? Node::Join::kLeft : Node::Join::kSingle;
  *join = NewJoin(type == "INNER" ? Node::Join::kInner : outer, node, right.node, conditions);
  return {*join, columns};
}

Expression JoinReader::AsCondition(const Expression& condition) const {
  const bool is_mark =
      condition.kind == Expression::Kind::kColumn && matches_.contains(condition.column);
  return is_mark ? Expression::Column(matches_.at(condition.column)) : condition;
}

ColumnId JoinReader::Exists(NodePtr& left, NodePtr right,
                            const std::vector<Expression>& conditions) {
  left = NewJoin(Node::Join::kExists, left, std::move(right), conditions);
  // Only distinct values count, so that one more row with a known value is no change.
  NodePtr& theirs = left->inputs[1];
  std::vector<ColumnId> read;
  for (const ColumnId column : Sql(left->Expressions()).Columns()) {
    if (std::ranges::contains(theirs->columns, column)) read.push_back(column);
  }
  if (read.empty()) read.push_back(builder_.Compute(theirs, "true", {"BOOLEAN"}));
  theirs = NewGroup(theirs, read);
  const ColumnId exists = builder_.NewColumn({"BOOLEAN"});
  Define(*left, {exists, ""});
  return exists;
}

/// An IN without a match is null if its subquery has rows, and it or one of those is null.
ColumnId JoinReader::Mark(NodePtr& left, const StepRows& right,
                          const std::vector<Expression>& conditions, NodePtr* join) {
  std::vector<Expression> correlations;
  std::vector<Expression> tests;
  for (const Expression& condition : conditions) {
    const bool compares = condition.kind == Expression::Kind::kComparison;
    (compares && condition.comparison() == kSameValue ? correlations : tests).push_back(condition);
  }
  right.node->is_shared |= !tests.empty();
  const ColumnId match = Exists(left, right.node, conditions);
  *join = left;
  if (tests.empty()) return match;

  Expression value = Expression::Unknown("an IN of several columns is negated, or used as a value");
  if (tests.size() == 1 && tests[0].kind == Expression::Kind::kComparison) {
    NodePtr rows = right.node;
    const ColumnId tested = builder_.Compute(rows, tests[0].right(), {"BOOLEAN"});
    std::vector<ColumnId> keys;
    keys.reserve(correlations.size());
    for (const Expression& correlation : correlations) keys.push_back(correlation.right().column);
    rows = NewGroup(rows, keys);
    const Expression all = Expression::Column(Count(builder_, *rows));
    const Expression known = Expression::Column(Count(builder_, *rows, tested));
    const ColumnId has_rows = builder_.Compute(rows, Sql({all, " > 0"}), {"BOOLEAN"});
    const ColumnId has_null = builder_.Compute(rows, Sql({all, " > ", known}), {"BOOLEAN"});
    left = NewJoin(Node::Join::kSingle, left, rows, correlations);
    value = Sql({"(CASE WHEN ", Expression::Column(match), " THEN true WHEN ",
                 Expression::Column(has_rows), " AND (", tests[0].left(), " IS NULL OR ",
                 Expression::Column(has_null), ") THEN NULL ELSE false END)"});
  }
  left = NewNode(Node::Kind::kProject, {left});
  const ColumnId mark = builder_.NewColumn({"BOOLEAN"});
  Define(*left, {mark, value});
  matches_[mark] = match;
  return mark;
}

StepRows JoinReader::FullJoin(const StepRows& left, const StepRows& right,
                              const std::vector<Expression>& conditions) {
  left.node->is_shared = right.node->is_shared = true;
  NodePtr unmatched = right.node;
  const ColumnId exists = Exists(unmatched, left.node, conditions);
  Filter(unmatched, Sql({"NOT ", Expression::Column(exists)}));

  const std::vector<ColumnId> sources = Both(left.columns, right.columns);
  std::vector<ColumnId> columns;
  columns.reserve(sources.size());
  for (const ColumnId source : sources)
    columns.push_back(builder_.NewColumn(builder_.columns()[source]));
  std::vector<Expression> padded(left.columns.size());
  padded.append_range(ColumnsAsValues(right.columns));
  const NodePtr matched = NewJoin(Node::Join::kLeft, left.node, right.node, conditions);
  return {NewNode(Node::Kind::kUnion, {builder_.Rename(matched, columns, ColumnsAsValues(sources)),
                                       builder_.Rename(unmatched, columns, padded)}),
          columns};
}

void ConnectJoins(NodePtr& node) {
  std::set<const Node*> seen;
  ConnectEach(node, seen);
}

}  // namespace podium::models
