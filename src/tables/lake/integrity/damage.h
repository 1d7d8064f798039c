#pragma once

// Finds files that are missing, cut short or changed, before the engine misreads them.

#include "base/result.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// Reads the whole of each file that has rows in `slices`, and checks it against the checksum in
/// its name. One that passed is not read again until it changes, or for a while: a minute if it is
/// local, and a month if it is in a bucket and `services` has a folder to note that in.
/// Thread-safe.
Result<void> CheckForDamage(Services services, const Slices& slices);
Result<void> CheckForDamage(Services services, const iceberg::DataFile& file);

}  // namespace podium::lake
