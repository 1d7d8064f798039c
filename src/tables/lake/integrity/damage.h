#pragma once

// Finds local files that are missing, cut short or changed, before the engine misreads them.
// A bucket keeps checksums of its own.

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/lake/slice.h"

namespace podium::lake {

/// Checks the size and checksum of each file that has rows in `slices`. A run scans a file many
/// times, so one that passed is not read again for a minute, unless it is touched. Thread-safe.
Result<void> CheckForDamage(const storage::ObjectStore& store, const Slices& slices);
Result<void> CheckForDamage(const storage::ObjectStore& store, const iceberg::DataFile& file);

}  // namespace podium::lake
