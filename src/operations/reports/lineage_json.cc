#include "operations/reports/lineage_json.h"

#include <algorithm>

#include "base/text.h"
#include "operations/run/stages.h"

namespace podium::operations {
namespace {

Json NodeJson(const project::Project& project, const project::Node& node) {
  const project::BronzeSpec* bronze = project.FindBronze(node.name);
  const auto source_json = [](const Source& source) {
    return Json::Object({{"kind", source.kind}, {"name", source.name}});
  };
  const auto check_json = [](const project::Check& check) {
    return Json::Object({{"name", check.name}, {"sql", check.sql.text}});
  };
  return Json::Object(
      {{"name", node.name.ToString()},
       {"kind", KindOf(project, node)},
       {"files", Json::Texts(bronze != nullptr ? bronze->files : std::vector<std::string>())},
       {"sources", Json::List(SourcesOf(project, node), source_json)},
       {"upstream", Json::Texts(project::NamesOf(node.upstream))},
       {"checks", Json::List(project.SettingsOf(node).checks, check_json)},
       {"stores", Json::Texts(project::NamesOf(OutputsOf(project, node), &Output::name))}});
}

Json RankingsJson(const project::Project& project, const std::vector<project::Node>& nodes) {
  std::vector<Json> rankings;
  for (const project::RankingSpec& ranking : project.rankings) {
    std::vector<project::TableName> inputs;
    for (const project::FeatureSpec& group : project.features) {
      const bool is_read =
          group.name == ranking.user || group.name == ranking.item ||
          (ranking.learn && group.name == ranking.learn->history) ||
          std::ranges::contains(ranking.with, group.name, &project::JoinedGroup::group);
      if (is_read && std::ranges::contains(nodes, group.table.name, &project::Node::name)) {
        inputs.push_back(group.table.name);
      }
    }
    if (inputs.empty()) continue;
    rankings.push_back(Json::Object({{"name", ranking.name},
                                     {"score", ranking.score.text},
                                     {"upstream", Json::Texts(project::NamesOf(inputs))}}));
  }
  return Json::List(rankings);
}

}  // namespace

std::vector<Source> SourcesOf(const project::Project& project, const project::Node& node) {
  std::vector<Source> sources;
  const project::BronzeSpec* spec = project.FindBronze(node.name);
  if (spec == nullptr) return sources;
  if (spec->http) sources.push_back({"http", "/v1/batch"});
  if (spec->is_impressions) sources.push_back({"http", "/v1/rank"});
  if (spec->stream) sources.push_back({spec->stream->kind, Join(spec->stream->topics, ", ")});
  if (spec->outside_table) sources.push_back({"table", spec->outside_table->location});
  if (!spec->files.empty()) sources.push_back({"files", Join(spec->files, ", ")});
  return sources;
}

Json LineageJson(const project::Project& project, const std::vector<project::Node>& nodes) {
  std::vector<Json> edges;
  for (const project::Node& node : nodes) {
    for (const std::string& input : project::NamesOf(node.upstream)) {
      edges.push_back(Json::Object({{"from", input}, {"to", node.name.ToString()}}));
    }
  }
  const auto node_json = [&](const project::Node& node) { return NodeJson(project, node); };
  return Json::Object({{"nodes", Json::List(nodes, node_json)},
                       {"edges", Json::List(edges)},
                       {"rankings", RankingsJson(project, nodes)}});
}

}  // namespace podium::operations
