#include "operations/run/lineage.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "operations/run/stages.h"
#include "stages/learning/table/schedule.h"

namespace podium::operations {
namespace {

/// Each ranking's model, with the nodes that it reads.
std::map<lake::TableName, TableSet> ModelsOf(const project::Project& project) {
  std::map<lake::TableName, TableSet> models;
  for (const project::RankingSpec& spec : project.rankings) {
    if (spec.learn) models[learning::ModelTableOf(spec)] = learning::NodesReadBy(project, spec);
  }
  return models;
}

Result<TableSet> Named(const Session& session, std::string_view name) {
  TableSet named;
  if (name.ends_with(".*")) name.remove_suffix(2);
  for (const project::Node& node : session.project().graph) {
    if (node.name.space == name) named.insert(node.name);
  }
  for (const auto& [model, nodes] : ModelsOf(session.project())) {
    if (model.space == name) named.insert(model);
  }
  if (!named.empty()) return named;
  const lake::TableName table = PODIUM_TRY(session.ResolveName(std::string(name)));
  if (learning::FindLearner(session.project(), table) != nullptr) return TableSet{table};
  named.insert(PODIUM_TRY(NodeOf(session, std::string(name)))->name);
  return named;
}

/// The nodes and the models that `selectors` name.
Result<TableSet> NamedByAny(const Session& session, const std::vector<std::string>& selectors) {
  const project::Project& project = session.project();
  const std::map<lake::TableName, TableSet> models = ModelsOf(project);
  TableSet selected;
  for (std::string_view selector : selectors) {
    const bool with_upstream = selector.starts_with('+');
    if (with_upstream) selector.remove_prefix(1);
    const bool with_downstream = selector.ends_with('+');
    if (with_downstream) selector.remove_suffix(1);
    TableSet named = PODIUM_TRY(Named(session, selector));
    for (const auto& [model, nodes] : models) {
      if (with_upstream && named.contains(model)) named.insert_range(nodes);
    }
    for (const lake::TableName& name : named) {
      selected.insert(name);
      if (with_upstream) selected.merge(Upstream(project, name));
      if (!with_downstream) continue;
      TableSet reached = Downstream(project, name);
      reached.insert(name);
      for (const auto& [model, nodes] : models) {
        if (std::ranges::find_first_of(nodes, reached) != nodes.end()) selected.insert(model);
      }
      selected.merge(reached);
    }
  }
  return selected;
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
  if (learning::FindLearner(session.project(), name) != nullptr) {
    return Fail(Code::kUsage, Format("{} is a ranking's model", name.ToString()),
                Format("`podium train {0}` makes it, and `podium history {0}` lists its versions",
                       name.name));
  }
  return Fail(Code::kUsage, Format("{} is in the lake, but not in the project", name.ToString()),
              "`podium lineage` shows the project's tables");
}

Result<TableSet> Select(const Session& session, const std::vector<std::string>& selectors) {
  const project::Project& project = session.project();
  TableSet selected = PODIUM_TRY(NamedByAny(session, selectors));
  const std::vector<lake::TableName> built = session.lake().List();
  for (const auto& [model, nodes] : ModelsOf(project)) {
    if (selected.erase(model) == 0) continue;
    for (const lake::TableName& input : nodes) {
      if (!std::ranges::contains(built, input)) selected.insert(input);
    }
  }
  for (const project::Node& node : std::views::reverse(project.graph)) {
    if (selectors.empty()) selected.insert(node.name);
    if (!selected.contains(node.name)) continue;
    for (const lake::TableName& input : node.upstream) {
      if (!std::ranges::contains(built, input)) selected.insert(input);
    }
  }
  return selected;
}

TableSet SelectModels(const Session& session, const std::vector<std::string>& selectors) {
  const TableSet named = NamedByAny(session, selectors).value_or(TableSet());
  TableSet models;
  for (const auto& [model, nodes] : ModelsOf(session.project())) {
    if (selectors.empty() || named.contains(model)) models.insert(model);
  }
  return models;
}

}  // namespace podium::operations
