#include <set>

#include "base/text.h"
#include "tables/catalog/rest_server/calls.h"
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
      return BadRequest(Format("the property `{}` is longer than {} bytes", key, kLongestValue));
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
      return BadRequest("a level of a namespace is empty, or holds a dot");
    }
  }
  std::string space = Join(names, ".");
  PODIUM_TRY(CheckName(space));
  return space;
}

// In a URL, the levels are joined with the unit separator.
std::string SpaceInUrl(std::string_view text) { return ReplaceAll(text, "\x1f", "."); }

Outcome<Document> ListNamespaces(const Call& call) {
  const std::string parent = SpaceInUrl(call.request.Query("parent").value_or(""));
  if (!parent.empty()) PODIUM_TRY(DescribeNamespace(call.lake, parent));
  Document listed = Document::array();
  const std::set<std::string> children =
      ChildrenOf(PODIUM_TRY(call.lake.catalog->ListNamespaces()), parent);
  for (const std::string& child : children) listed.push_back(Split(child, "."));
  return Document{{"namespaces", listed}};
}

Outcome<Document> DescribeNamespace(const ServedLake& lake, const std::string& space) {
  auto spaces = PODIUM_TRY(lake.catalog->ListNamespaces());
  if (!spaces.contains(space) && ChildrenOf(spaces, space).empty()) {
    return Refuse(404, "NoSuchNamespaceException", Format("there is no namespace `{}`", space));
  }
  // Trino chooses a new table's folder from this.
  spaces[space].try_emplace("location", SpaceLocation(lake, space));
  return Document{{"namespace", Split(space, ".")}, {"properties", spaces[space]}};
}

Outcome<Document> LoadNamespace(const Call& call) {
  return DescribeNamespace(call.lake, call.name.space);
}

Outcome<Document> CreateNamespace(const Call& call) {
  const std::string space = PODIUM_TRY(JoinLevels(call.body.at("namespace")));
  const Properties properties = PODIUM_TRY(PropertiesIn(Member(call.body, "properties")));
  if (!PODIUM_TRY(call.lake.catalog->ListNamespaces()).contains(space)) {
    PODIUM_TRY(CheckMayChangeSpace(call.lake, space));
    const Result<void> created = call.lake.catalog->CreateNamespace(space, properties);
    if (created) return DescribeNamespace(call.lake, space);
    if (created.error().code != Code::kConflict) return std::unexpected(created.error());
  }
  return Refuse(409, "AlreadyExistsException", Format("the namespace `{}` already exists", space));
}

Outcome<Document> UpdateNamespace(const Call& call) {
  const std::string& space = call.name.space;
  const Document before = PODIUM_TRY(DescribeNamespace(call.lake, space)).at("properties");
  PODIUM_TRY(CheckMayChangeSpace(call.lake, space));
  const Properties updates = PODIUM_TRY(PropertiesIn(Member(call.body, "updates")));
  std::vector<std::string> removed;
  std::vector<std::string> missing;
  for (const Document& removal : Member(call.body, "removals")) {
    std::string key = removal;
    if (updates.contains(key)) {
      return Refuse(422, "UnprocessableEntityException",
                    Format("the property `{}` is both set and removed", key));
    }
    (before.contains(key) ? removed : missing).push_back(std::move(key));
  }
  PODIUM_TRY(call.lake.catalog->UpdateNamespace(space, updates, removed));
  Document updated = Document::array();
  for (const auto& [key, value] : updates) updated.push_back(key);
  return Document{{"updated", updated}, {"removed", removed}, {"missing", missing}};
}

Outcome<Document> DropNamespace(const Call& call) {
  const std::string& space = call.name.space;
  PODIUM_TRY(DescribeNamespace(call.lake, space));
  PODIUM_TRY(CheckMayChangeSpace(call.lake, space));
  if (ChildrenOf(PODIUM_TRY(call.lake.catalog->ListNamespaces()), space).empty()) {
    const Result<void> dropped = call.lake.catalog->DropNamespace(space);
    if (dropped) return Document();
    if (dropped.error().code != Code::kConflict) return std::unexpected(dropped.error());
  }
  return Refuse(409, "NamespaceNotEmptyException",
                Format("the namespace `{}` is not empty", space));
}

}  // namespace podium::catalog
