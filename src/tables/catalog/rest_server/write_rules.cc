#include "tables/catalog/rest_server/write_rules.h"

#include <algorithm>
#include <cctype>

#include "base/random.h"
#include "base/text.h"

namespace podium::catalog {
namespace {

using iceberg::TableName;

constexpr size_t kLongestName = 255;
constexpr const char* kReadOnly = "this server's catalog is read-only";

/// SQL ignores case, and so do some file systems. `env` is the folder of environments.
bool IsReserved(const std::string& space) {
  return iceberg::IsPipelineSpace(ToLower(space)) || ToLower(space) == "env";
}

std::unexpected<Refusal> Forbidden(std::string message) {
  return Refuse(403, "ForbiddenException", std::move(message));
}

std::string FolderName(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name.substr(0, 100);
}

}  // namespace

Outcome<void> CheckMayWrite(const ServedLake& lake, const TableName& name) {
  if (lake.read_only) return Forbidden(kReadOnly);
  if (!IsReserved(name.space) || std::ranges::contains(lake.allow_writes, name) ||
      std::ranges::contains(lake.allow_writes, TableName{name.space, "*"})) {
    return {};
  }
  return Forbidden(
      Format("`{}` belongs to Podium's pipeline: write to a namespace of your own, or list the "
             "table under `catalog: {{allow_writes: […]}}` in podium.yaml",
             name.ToString()));
}

Outcome<void> CheckMayChangeSpace(const ServedLake& lake, const std::string& space) {
  if (lake.read_only) return Forbidden(kReadOnly);
  if (!IsReserved(space) || std::ranges::contains(lake.allow_writes, TableName{space, "*"}))
    return {};
  return Forbidden(Format("the namespace `{}` belongs to Podium's pipeline", space));
}

Outcome<void> CheckName(const std::string& name) {
  const bool is_plain = std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
  if (is_plain && !name.empty() && name.size() <= kLongestName) return {};
  return BadRequest(Format("a name has 1 to {} bytes, and no control characters", kLongestName));
}

Outcome<void> CheckLocation(const ServedLake& lake, const TableName& name,
                            const std::string& location) {
  const storage::ObjectStore& store = *lake.store;
  const std::string root = store.EnginePath(store.Root()) + "/";
  const std::string path = store.EnginePath(location);
  const std::vector<std::string> folders =
      Split(path.starts_with(root) ? path.substr(root.size()) : "", "/");
  const auto is_odd = [](const std::string& folder) {
    return folder.empty() || folder.starts_with('.') || folder.contains('\0');
  };
  if (folders.size() >= 2 && std::ranges::none_of(folders, is_odd) &&
      !folders[0].starts_with("catalog.db") &&
      (!IsReserved(folders[0]) || TableName{folders[0], folders[1]} == name)) {
    return {};
  }
  return Forbidden(
      Format("a table cannot be at {}: leave its location out, or choose a folder "
             "like {}/NAMESPACE/TABLE outside the pipeline's namespaces",
             location, store.Root()));
}

std::string SpaceLocation(const ServedLake& lake, const std::string& space) {
  return Format("{}/{}", lake.store->Root(), FolderName(space));
}

Outcome<std::string> NewLocation(const ServedLake& lake, const TableName& name) {
  std::string location = Format("{}/{}", SpaceLocation(lake, name.space), FolderName(name.name));
  if (IsReserved(name.space) || PODIUM_TRY(lake.store->List(location)).empty()) return location;
  return Format("{}-{}", location, RandomUuid().substr(0, 8));
}

}  // namespace podium::catalog
