#include "tables/lake/stores/moved_store.h"

#include "base/text.h"

namespace podium::lake {

void MovedStore::Discover(const std::string& metadata_location) {
  // ROOT/NAMESPACE/TABLE/metadata/FILE
  const std::vector<std::string> parts = Split(metadata_location, "/");
  if (parts.size() < 5) return;
  const std::span<const std::string> tail = std::span(parts).last(4);
  const std::string here = Root() + "/" + Join(tail, "/");
  if (inner().EnginePath(here) == inner().EnginePath(metadata_location) || !inner().Read(here))
    return;

  const std::string old_home = Join(std::span(parts).first(parts.size() - 2), "/");
  Move(old_home, Root() + "/" + Join(tail.first(2), "/"));
}

std::string MovedStore::Resolve(const std::string& location) const {
  if (new_homes_.empty()) return location;
  const std::string path = inner().EnginePath(location);
  for (const auto& [old_home, new_home] : new_homes_) {
    if (path == old_home || path.starts_with(old_home + "/")) {
      return new_home + path.substr(old_home.size());
    }
  }
  return location;
}

}  // namespace podium::lake
