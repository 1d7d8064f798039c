#include "operations/run/lineage.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "operations/run/stages.h"

namespace podium::operations {
namespace {

Result<TableSet> Named(const Session& session, std::string_view name) {
  TableSet named;
  if (name.ends_with(".*")) name.remove_suffix(2);
  for (const project::Node& node : session.project().graph) {
    if (node.name.space == name) named.insert(node.name);
  }
  if (named.empty()) named.insert(PODIUM_TRY(NodeOf(session, std::string(name)))->name);
  return named;
}

}  // namespace

TableSet Upstream(const project::Project& project, const lake::TableName& table) {
  TableSet found;
  for (const project::Node& node : std::views::reverse(project.graph)) {
    if (node.name == table || found.contains(node.name)) {
      found.insert(node.upstream.begin(), node.upstream.end());
    }
  }
  return found;
}

TableSet Downstream(const project::Project& project, const lake::TableName& table) {
  TableSet found;
  const auto is_reached = [&](const lake::TableName& name) {
    return name == table || found.contains(name);
  };
  for (const project::Node& node : project.graph) {
    if (std::ranges::any_of(node.upstream, is_reached)) found.insert(node.name);
  }
  return found;
}

Result<const project::Node*> NodeOf(const Session& session, const std::string& typed) {
  const lake::TableName name = PODIUM_TRY(session.ResolveName(typed));
  for (const project::Node& node : session.project().graph) {
    if (node.name == name ||
        std::ranges::contains(OutputsOf(session.project(), node), name, &Output::name)) {
      return &node;
    }
  }
  return Fail(Code::kUsage, Format("{} is in the lake, but not in the project", name.ToString()),
              "`podium lineage` shows the project's tables");
}

Result<TableSet> Select(const Session& session, const std::vector<std::string>& selectors) {
  const project::Project& project = session.project();
  TableSet selected;
  for (std::string_view selector : selectors) {
    const bool with_upstream = selector.starts_with('+');
    if (with_upstream) selector.remove_prefix(1);
    const bool with_downstream = selector.ends_with('+');
    if (with_downstream) selector.remove_suffix(1);
    const TableSet named = PODIUM_TRY(Named(session, selector));
    for (const lake::TableName& name : named) {
      selected.insert(name);
      if (with_upstream) selected.merge(Upstream(project, name));
      if (with_downstream) selected.merge(Downstream(project, name));
    }
  }
  const std::vector<lake::TableName> built = session.lake().List();
  for (const project::Node& node : std::views::reverse(project.graph)) {
    if (selectors.empty()) selected.insert(node.name);
    if (!selected.contains(node.name)) continue;
    for (const lake::TableName& input : node.upstream) {
      if (!std::ranges::contains(built, input)) selected.insert(input);
    }
  }
  return selected;
}

}  // namespace podium::operations
