#include "project/project.h"

#include <algorithm>

#include "base/text.h"
#include "project/linker.h"
#include "project/rankings/rankings.h"
#include "project/specs/settings.h"
#include "project/specs/table_specs.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

template <typename Specs>
auto* FindSpec(Specs& specs, const TableName& name) {
  const auto found =
      std::ranges::find_if(specs, [&](const auto& spec) { return spec.table.name == name; });
  return found != specs.end() ? &*found : nullptr;
}

std::unexpected<Error> MissingModel(const Yaml& entry, const TableName& name,
                                    const Project& project) {
  Names models;
  for (const ModelSpec& model : project.models) {
    if (model.table.name.space == name.space) models.push_back(model.table.name.name);
  }
  std::string hint = DidYouMean(name.name, models);
  if (hint.empty()) {
    hint = Format("write its SELECT in models/{}/{}.sql{}", name.space, name.name,
                  name.role() == TableRole::kSilver ? ", or give it `from` and `columns`" : "");
  }
  return Invalid(entry.place(), Format("`{}` has no model file", name.ToString()), hint);
}

Result<void> AddTable(const Yaml& entry, TableRole layer, Project& project) {
  const auto name = TableName::Of(layer, entry.key);
  if (layer == TableRole::kBronze) {
    project.bronze.push_back(PODIUM_TRY(ParseBronze(entry)));
  } else if (ModelSpec* model = FindSpec(project.models, name)) {
    PODIUM_TRY(ApplyModelSettings(entry, *model));
  } else if (layer == TableRole::kSilver &&
             (entry.Find("from") != nullptr || entry.Find("columns") != nullptr)) {
    project.silver.push_back(PODIUM_TRY(ParseSilver(entry)));
  } else {
    return MissingModel(entry, name, project);
  }
  return {};
}

Result<void> ReadLayer(const Yaml& map, Project& project) {
  PODIUM_TRY(ExpectMap(map, "orders: …"));
  for (const Yaml& entry : map.children)
    PODIUM_TRY(AddTable(entry, iceberg::RoleOfSpace(map.key), project));
  return {};
}

}  // namespace

const Node* Project::FindNode(const TableName& name) const {
  const auto found = std::ranges::find(graph, name, &Node::name);
  return found != graph.end() ? &*found : nullptr;
}

const BronzeSpec* Project::FindBronze(const TableName& name) const {
  return FindSpec(bronze, name);
}
const SilverSpec* Project::FindSilver(const TableName& name) const {
  return FindSpec(silver, name);
}
const ModelSpec* Project::FindModel(const TableName& name) const { return FindSpec(models, name); }

const ModelSpec* Project::FindView(const TableName& name) const {
  const ModelSpec* model = FindModel(name);
  return model != nullptr && model->view ? model : nullptr;
}

const FeatureSpec* Project::FindFeatures(const TableName& name) const {
  const auto found = std::ranges::find_if(features, [&](const FeatureSpec& spec) {
    return std::ranges::contains(spec.Tables(), name);
  });
  return found != features.end() ? &*found : nullptr;
}

const TableSettings* Project::FindSettings(const TableName& name) const {
  if (const FeatureSpec* group = FindFeatures(name)) return &group->table;
  const Node* node = FindNode(name);
  return node != nullptr ? &SettingsOf(*node) : nullptr;
}

const TableSettings& Project::SettingsOf(const Node& node) const {
  return *Visit(node, [](const auto& spec) { return &spec.table; });
}

Result<Settings> LoadSettings(const std::string& folder) {
  return PODIUM_TRY(ReadProjectFile(folder)).settings;
}

Result<Project> LoadProject(const std::string& folder, sql::Engine& engine) {
  const ProjectFile file = PODIUM_TRY(ReadProjectFile(folder));
  Project project{.settings = file.settings};
  project.models = PODIUM_TRY(ReadModels(project.settings.folder));
  PODIUM_TRY(ReadValues(file.root, "the project",
                        {{"bronze", ReadLayer, project},
                         {"silver", ReadLayer, project},
                         {"gold", ReadLayer, project},
                         {"features", EachEntry(ParseFeatures, "name: …"), project.features}}));
  PODIUM_TRY(ReadRankings(file.root, project, engine));
  PODIUM_TRY(LinkTables(project, engine));
  PODIUM_TRY(LinkRetention(project));
  if (project.graph.empty()) {
    return Invalid({kProjectFile}, "the project has no tables",
                   "add a source, as in `bronze: {orders: {files: landing/orders/*}}`");
  }
  return project;
}

}  // namespace podium::project
