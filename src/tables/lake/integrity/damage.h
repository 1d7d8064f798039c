#pragma once

// Finds files that are missing, cut short or changed, before the engine misreads them.

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/lake/slice.h"

namespace podium::lake {

/// Reads the whole of each file that has rows in `slices`, and checks it against the checksum in
/// its name. A run scans a file many times, so one that passed is not read again until it is
/// touched, or, if it is local, for a minute. Thread-safe.
Result<void> CheckForDamage(const storage::ObjectStore& store, const Slices& slices);
Result<void> CheckForDamage(const storage::ObjectStore& store, const iceberg::DataFile& file);

}  // namespace podium::lake
