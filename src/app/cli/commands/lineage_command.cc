#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "operations/reports/lineage_json.h"

namespace podium::cli {
namespace {

using Nodes = std::vector<project::Node>;

std::vector<std::string> InputsOf(const project::Project& project, const project::Node& node) {
  std::vector<std::string> names = project::NamesOf(node.upstream);
  for (const operations::Source& source : operations::SourcesOf(project, node)) {
    names.push_back(source.kind == "files" ? source.name
                                           : Format("{} ({})", source.name, source.kind));
  }
  return names;
}

void PrintText(const project::Project& project, const Nodes& nodes) {
  size_t width = 0;
  for (const project::Node& node : nodes) width = std::max(width, node.name.ToString().size());
  for (const project::Node& node : nodes) {
    const std::string inputs = Join(InputsOf(project, node), ", ");
    PrintLine(inputs.empty()
                  ? node.name.ToString()
                  : Format("{:<{}}  ← {}", node.name.ToString(), width, Printable(inputs)));
  }
}

/// Table names hold only letters, digits and underscores, so they need no escaping.
void PrintMermaid(const Nodes& nodes) {
  const auto id = [](const lake::TableName& name) { return name.space + "_" + name.name; };
  PrintLine("flowchart LR");
  for (const project::Node& node : nodes)
    PrintLine(Format("  {}[\"{}\"]", id(node.name), node.name.ToString()));
  for (const project::Node& node : nodes) {
    for (const lake::TableName& input : node.upstream)
      PrintLine(Format("  {} --> {}", id(input), id(node.name)));
  }
}

Result<int> Lineage(const Common& common, const std::string& format) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const project::Project& project = session->project();
  Nodes nodes = project.graph;
  if (!common.table.empty()) {
    const lake::TableName name = PODIUM_TRY(operations::NodeOf(*session, common.table))->name;
    operations::TableSet shown = operations::Upstream(project, name);
    shown.merge(operations::Downstream(project, name));
    shown.insert(name);
    const auto is_hidden = [&](const lake::TableName& other) { return !shown.contains(other); };
    std::erase_if(nodes, [&](const project::Node& node) { return is_hidden(node.name); });
    for (project::Node& node : nodes) std::erase_if(node.upstream, is_hidden);
  }
  if (common.json || format == "json") {
    PrintJson(operations::LineageJson(project, nodes));
  } else if (format == "mermaid") {
    PrintMermaid(nodes);
  } else {
    PrintText(project, nodes);
  }
  return 0;
}

}  // namespace

Command LineageCommand(Common& common) {
  const auto format = std::make_shared<std::string>("text");
  return {Calling(Lineage, format),
          {common.JsonOption(),
           {"[TABLE]", &common.table, "Only this table, with its upstream and downstream"},
           {"--format text|json|mermaid", format.get()}}};
}

}  // namespace podium::cli
