#include "tables/lake/integrity/bucket_damage.h"

#include "io/storage/checksum.h"
#include "io/storage/object_service.h"

namespace podium::lake {

Result<void> CheckBucketForDamage(storage::ObjectStore& store, const Slices& slices) {
  for (const Slice& slice : slices) {
    const std::string path = store.EnginePath(slice.file->path);
    if (slice.rows.empty() || !storage::IsRemote(path) || !storage::HasChecksum(path)) continue;
    PODIUM_TRY(storage::ReadChecked(store, path));
  }
  return {};
}

}  // namespace podium::lake
