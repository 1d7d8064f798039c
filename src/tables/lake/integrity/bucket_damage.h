#pragma once

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/lake/slice.h"

namespace podium::lake {

/// Does for the files in a bucket what `CheckForDamage` does for local ones. It downloads each, so
/// it is for work that reads the whole of them anyway.
Result<void> CheckBucketForDamage(storage::ObjectStore& store, const Slices& slices);

}  // namespace podium::lake
