#pragma once

// A table's commits must be dated in order, so one made by a clock that ran ahead would drag every
// later commit along with it.

#include <cstdint>

#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// Moves the commits that are dated after `now_ms` to just before it, keeping their distances. If
/// they do not fit after the last earlier commit, it is this clock that is behind, and they stay.
void RedateFutureCommits(TableMetadata& table, int64_t now_ms);

/// Records `now_ms` in a snapshot that had to be dated well after it.
void NoteTrueTime(Snapshot& snapshot, int64_t now_ms);

/// When the entry's snapshot became current, by the clock of its writer.
int64_t TrueTime(const TableMetadata& table, const SnapshotLogEntry& entry);

}  // namespace podium::iceberg
