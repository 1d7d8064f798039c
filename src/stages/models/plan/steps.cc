#include "stages/models/plan/steps.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace podium::models {
namespace {

using Kind = Node::Kind;

/// As in ` by day, category`; empty if none of the columns has a name.
std::string Labels(const Plan& plan, const char* word, const std::vector<ColumnId>& columns) {
  std::vector<std::string> labels;
  for (const ColumnId column : columns) {
    const std::string& label = plan.columns[column].label;
    if (!label.empty() && !std::ranges::contains(labels, label)) labels.push_back(label);
  }
  return labels.empty() ? "" : Format(" {} {}", word, Join(labels, ", "));
}

std::string DescribeJoin(const Plan& plan, const Node& join) {
  constexpr auto kNames = std::to_array({"join", "left join", "EXISTS or IN", "scalar subquery"});
  const char* const name = kNames.at(std::to_underlying(join.join));
  if (join.join_keys.empty())
    return Format("{}: each side's changes meet all rows of the other", name);
  std::vector<ColumnId> keys;
  for (const JoinKey& key : join.join_keys) keys.append_range(key.left.Columns());
  return Format("{}{}: each side's changes look up their matches", name, Labels(plan, "on", keys));
}

std::string DescribeGroup(const Plan& plan, const Node& group) {
  const std::string keys = Labels(plan, "by", group.keys);
  if (group.definitions.empty()) return "distinct rows" + keys + ": counts the copies of each";
  const auto whole = std::ranges::find(group.definitions, Merge::kRecompute, &Definition::merge);
  const std::string name = group.keys.empty() ? "totals" : "groups" + keys;
  if (whole == group.definitions.end()) return name + ": merges the changes";
  return Format("{}: recomputes those that changed, for `{}`", name, whole->function);
}

std::string DescribeNode(const Plan& plan, const Node& node) {
  if (node.kind == Kind::kTable)
    return node.table.ToString() + ": reads the rows that came and went";
  if (node.kind == Kind::kJoin) return DescribeJoin(plan, node);
  if (node.kind == Kind::kGroup) return DescribeGroup(plan, node);
  if (node.kind == Kind::kLimit)
    return Format("LIMIT {}: merges the changes into its first rows", node.limit);
  if (node.kind == Kind::kWindow) {
    if (node.keys.empty()) return "window: recomputes it from the rows that it keeps";
    return "window" + Labels(plan, "by", node.keys) + ": recomputes the partitions that changed";
  }
  std::vector<Expression> tests;
  if (!FindClockTests(Sql(node.Expressions()), tests)) {
    return "value from the clock: recomputes it when the clock moves";
  }
  return tests.empty() ? "" : "filter on the clock: reads the rows that enter and leave";
}

}  // namespace

std::vector<std::string> DescribeSteps(const Plan& plan) {
  std::vector<std::string> steps;
  for (const NodePtr& node : plan.nodes) {
    const std::string step = DescribeNode(plan, *node);
    const bool is_repeat = node->kind == Kind::kTable && std::ranges::contains(steps, step);
    if (!step.empty() && !is_repeat) steps.push_back(step);
  }
  return steps;
}

}  // namespace podium::models
