#include "tables/catalog/rest_server/namespaces.h"

#include <set>

#include "base/text.h"
#include "tables/catalog/rest_server/write_rules.h"

namespace podium::catalog {
namespace {

using Properties = SqlCatalog::Properties;

constexpr size_t kLongestValue = 1000;

Outcome<Properties> PropertiesIn(const Document& given) {
  Properties properties = given.is_null() ? Properties() : given.get<Properties>();
  for (const auto& [key, value] : properties) {
    PODIUM_TRY(CheckName(key));
    if (value.size() > kLongestValue) {
      return Refuse(400, "BadRequestException",
                    Format("the property `{}` is longer than {} bytes", key, kLongestValue));
    }
  }
  return properties;
}

/// Those directly under `parent`, including any that exist only as the start of a longer name.
std::set<std::string> ChildrenOf(const std::map<std::string, Properties>& spaces,
                                 const std::string& parent) {
  const std::string lead = parent.empty() ? "" : parent + ".";
  std::set<std::string> children;
  for (const auto& [space, properties] : spaces) {
    if (space.starts_with(lead)) children.insert(space.substr(0, space.find('.', lead.size())));
  }
  return children;
}

}  // namespace

Outcome<std::string> JoinLevels(const Document& levels) {
  const auto names = levels.get<std::vector<std::string>>();
  for (const std::string& level : names) {
    if (level.empty() || level.contains('.')) {
      return Refuse(400, "BadRequestException", "a level of a namespace is empty, or holds a dot");
    }
  }
  std::string space = Join(names, ".");
  PODIUM_TRY(CheckName(space));
  return space;
}

Document LevelsOf(const std::string& space) { return Split(space, "."); }

Outcome<Document> ListNamespaces(const ServedLake& lake, const std::string& parent) {
  if (!parent.empty()) PODIUM_TRY(LoadNamespace(lake, parent));
  Document listed = Document::array();
  const std::set<std::string> children =
      ChildrenOf(PODIUM_TRY(lake.catalog->ListNamespaces()), parent);
  for (const std::string& child : children) listed.push_back(LevelsOf(child));
  return Document{{"namespaces", listed}};
}

Outcome<Document> LoadNamespace(const ServedLake& lake, const std::string& space) {
  auto spaces = PODIUM_TRY(lake.catalog->ListNamespaces());
  if (!spaces.contains(space) && ChildrenOf(spaces, space).empty()) {
    return Refuse(404, "NoSuchNamespaceException", Format("there is no namespace `{}`", space));
  }
  // Trino chooses a new table's folder from this.
  spaces[space].try_emplace("location", SpaceLocation(lake, space));
  return Document{{"namespace", LevelsOf(space)}, {"properties", spaces[space]}};
}

Outcome<Document> CreateNamespace(const ServedLake& lake, const Document& request) {
  const std::string space = PODIUM_TRY(JoinLevels(request.at("namespace")));
  const Properties properties = PODIUM_TRY(PropertiesIn(Member(request, "properties")));
  if (!PODIUM_TRY(lake.catalog->ListNamespaces()).contains(space)) {
    PODIUM_TRY(CheckMayChangeSpace(lake, space));
    const Result<void> created = lake.catalog->CreateNamespace(space, properties);
    if (created) return LoadNamespace(lake, space);
    if (created.error().code != Code::kConflict) return std::unexpected(created.error());
  }
  return Refuse(409, "AlreadyExistsException", Format("the namespace `{}` already exists", space));
}

Outcome<Document> UpdateNamespace(const ServedLake& lake, const std::string& space,
                                  const Document& request) {
  const Document before = PODIUM_TRY(LoadNamespace(lake, space)).at("properties");
  PODIUM_TRY(CheckMayChangeSpace(lake, space));
  const Properties updates = PODIUM_TRY(PropertiesIn(Member(request, "updates")));
  std::vector<std::string> removed;
  std::vector<std::string> missing;
  for (const Document& removal : Member(request, "removals")) {
    std::string key = removal;
    if (updates.contains(key)) {
      return Refuse(422, "UnprocessableEntityException",
                    Format("the property `{}` is both set and removed", key));
    }
    (before.contains(key) ? removed : missing).push_back(std::move(key));
  }
  PODIUM_TRY(lake.catalog->UpdateNamespace(space, updates, removed));
  Document updated = Document::array();
  for (const auto& [key, value] : updates) updated.push_back(key);
  return Document{{"updated", updated}, {"removed", removed}, {"missing", missing}};
}

Outcome<Document> DropNamespace(const ServedLake& lake, const std::string& space) {
  PODIUM_TRY(LoadNamespace(lake, space));
  PODIUM_TRY(CheckMayChangeSpace(lake, space));
  if (ChildrenOf(PODIUM_TRY(lake.catalog->ListNamespaces()), space).empty()) {
    const Result<void> dropped = lake.catalog->DropNamespace(space);
    if (dropped) return Document();
    if (dropped.error().code != Code::kConflict) return std::unexpected(dropped.error());
  }
  return Refuse(409, "NamespaceNotEmptyException",
                Format("the namespace `{}` is not empty", space));
}

}  // namespace podium::catalog
