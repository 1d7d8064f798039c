#include "stages/models/plan/plan.h"

#include <algorithm>

namespace podium::models {

Expression Node::ValueOf(ColumnId column) const {
  const auto found = std::ranges::find(definitions, column, &Definition::column);
  return found == definitions.end() ? Expression::Column(column) : found->value;
}

Expression Node::Below(const Expression& expression) const {
  return expression.Substitute([&](ColumnId column) { return ValueOf(column); });
}

std::vector<Expression> Node::Expressions() const {
  std::vector<Expression> all = conditions;
  for (const Definition& definition : definitions) {
    all.push_back(definition.value);
    if (definition.filter) all.push_back(Expression::Column(*definition.filter));
  }
  for (const ColumnId key : keys) all.push_back(Expression::Column(key));
  for (const JoinKey& key : join_keys) all.push_back(Sql({key.left, key.right}));
  for (const Ordering& ordering : order) all.push_back(ordering.value);
  return all;
}

bool Plan::HasState() const { return std::ranges::any_of(nodes, &Node::HasState); }

bool Plan::SettlesOpenResults() const {
  return std::ranges::any_of(nodes, [&](const NodePtr& node) {
    if (node->kind != Node::Kind::kGroup) return node->HasState();
    return std::ranges::any_of(node->definitions, [&](const Definition& it) {
      return !it.argument ? it.merge == Merge::kRecompute : columns[*it.argument].type == "DOUBLE";
    });
  });
}

std::vector<iceberg::TableName> Plan::Tables() const {
  std::vector<iceberg::TableName> tables;
  for (const NodePtr& node : nodes) {
    if (node->kind != Node::Kind::kTable || std::ranges::contains(tables, node->table)) continue;
    tables.push_back(node->table);
  }
  return tables;
}

}  // namespace podium::models
