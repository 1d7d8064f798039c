#include "stages/models/plan/prune.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace podium::models {
namespace {

void ListInputsFirst(const NodePtr& node, std::vector<NodePtr>& nodes) {
  if (std::ranges::contains(nodes, node)) return;
  for (const NodePtr& input : node->inputs) ListInputsFirst(input, nodes);
  nodes.push_back(node);
}

/// Whether the node would give the same `wanted` columns without its own work.
bool IsIdle(const Node& node, const ColumnSet& wanted) {
  const bool adds_columns = node.kind == Node::Kind::kWindow ||
                            (node.kind == Node::Kind::kJoin && (node.join == Node::Join::kExists ||
                                                                node.join == Node::Join::kSingle));
  return adds_columns && std::ranges::all_of(wanted, [&](ColumnId column) {
           return std::ranges::contains(node.input().columns, column);
         });
}

/// Gives the columns that it then reads of its inputs.
ColumnSet Narrow(Node& node, const ColumnSet& wanted) {
  if (IsIdle(node, wanted)) node = Node{.inputs = {node.inputs[0]}};
  node.columns.assign(wanted.begin(), wanted.end());
  // The longest of its lists decides how many rows it gives.
  if (node.kind != Node::Kind::kUnnest) {
    std::erase_if(node.definitions,
                  [&](const Definition& it) { return !wanted.contains(it.column); });
  }
  ColumnSet read = wanted;
  for (const Definition& definition : node.definitions) read.erase(definition.column);
  read.merge(Sql(node.Expressions()).Columns());
  return read;
}

}  // namespace

void Prune(const NodePtr& root, Plan& plan) {
  std::vector<NodePtr> nodes;
  ListInputsFirst(root, nodes);
  std::map<const Node*, ColumnSet> wanted;
  ColumnSet& outputs = wanted[root.get()];
  outputs.insert_range(plan.outputs);
  for (const Ordering& ordering : plan.order) outputs.merge(ordering.value.Columns());

  for (const NodePtr& node : std::views::reverse(nodes)) {
    if (!wanted.contains(node.get())) continue;
    const ColumnSet read = Narrow(*node, wanted[node.get()]);
    for (const NodePtr& input : node->inputs) {
      ColumnSet& theirs = wanted[input.get()];
      for (const ColumnId column : input->columns) {
        if (read.contains(column)) theirs.insert(column);
      }
    }
  }
  ListInputsFirst(root, plan.nodes);
}

}  // namespace podium::models
