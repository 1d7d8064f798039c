#include "stages/models/plan/obstacles.h"

#include <algorithm>

#include "base/text.h"

namespace podium::models {
namespace {

using Kind = Node::Kind;

void AddUnreducedTables(const Node& node, std::set<iceberg::TableName>& tables,
                        std::set<const Node*>& seen) {
  if (node.kind == Kind::kGroup || node.kind == Kind::kLimit || !seen.insert(&node).second) return;
  if (node.kind == Kind::kTable) tables.insert(node.table);
  for (const NodePtr& input : node.inputs) AddUnreducedTables(*input, tables, seen);
}

/// Whether the node takes in the rows of every table, with no group or limit between.
bool ReadsEveryRow(const Plan& plan, const Node& node) {
  std::set<iceberg::TableName> tables;
  std::set<const Node*> seen;
  AddUnreducedTables(node.input(), tables, seen);
  return tables.size() == plan.Tables().size();
}

/// Why any change makes the node start again from all of its input.
Obstacle WhyWhole(const Node& node) {
  if (!node.keys.empty()) return "";
  if (node.kind == Kind::kWindow) return "a window has no PARTITION BY, and so reads all rows";
  // A scalar subquery's `first` has one row to read.
  const auto whole = std::ranges::find_if(node.definitions, [](const Definition& it) {
    return it.merge == Merge::kRecompute && it.function != "first";
  });
  if (node.kind != Kind::kGroup || whole == node.definitions.end()) return "";
  return Format("its `{}` has no GROUP BY, and so reads all rows", whole->function);
}

bool KeepsUnnamedStruct(const Plan& plan, const Node& node) {
  const auto has_one = [&](const std::vector<ColumnId>& columns) {
    return std::ranges::any_of(columns,
                               [&](ColumnId id) { return plan.columns[id].has_unnamed_struct; });
  };
  if (!node.HasState() && node.kind != Kind::kJoin) return false;
  return has_one(node.columns) ||
         std::ranges::any_of(node.inputs, [&](const NodePtr& it) { return has_one(it->columns); });
}

}  // namespace

Obstacle FindObstacle(const Plan& plan) {
  if (plan.Tables().empty()) return "it reads no table";
  for (const NodePtr& node : plan.nodes) {
    const Expression all = Sql(node->Expressions());
    if (const Expression* unknown = all.Find(Expression::Kind::kUnknown)) return unknown->text;
    if (node->kind == Kind::kLimit && node->order.empty() && !node->columns.empty()) {
      return "a LIMIT has no ORDER BY, and so depends on the order of rows";
    }
    const auto is_span = [&](ColumnId key) { return plan.columns[key].type.contains("INTERVAL"); };
    if (node->kind == Kind::kGroup && std::ranges::any_of(node->keys, is_span)) {
      return "it groups by an INTERVAL, whose equal values may be written in several ways";
    }
    if (KeepsUnnamedStruct(plan, *node))
      return "it groups, sorts or joins a `row(…)` whose fields have no names";
    if (Obstacle why = WhyWhole(*node); !why.empty() && ReadsEveryRow(plan, *node)) return why;
  }
  return "";
}

bool FollowsClock(const Plan& plan) {
  return std::ranges::all_of(plan.nodes, [](const NodePtr& node) {
    return node->kind == Kind::kProject || node->kind == Kind::kFilter ||
           !Sql(node->Expressions()).ReadsClock();
  });
}

Obstacle FindClockObstacle(const Plan& plan) {
  for (const NodePtr& node : plan.nodes) {
    std::vector<Expression> tests;
    if (!FindClockTests(Sql(node->Expressions()), tests) && ReadsEveryRow(plan, *node)) {
      return "it computes a value of each row from the clock";
    }
  }
  return "";
}

}  // namespace podium::models
