#include "tables/formats/view.h"

#include "io/storage/local_store.h"
#include "tables/formats/common.h"

namespace podium::formats {

Result<void> SyncFolder(std::string_view location) {
  const std::string path = storage::LocalPath(location);
  if (!path.starts_with('/')) return {};
  Result<void> synced = storage::Disk::Real().Sync(path);
  return !synced && synced.error().code == Code::kNotFound ? Result<void>() : synced;
}

Result<void> RemoveDurably(storage::ObjectStore& store, const std::string& location) {
  PODIUM_TRY(store.Remove(location));
  return SyncFolder(FolderOf(location));
}

}  // namespace podium::formats
