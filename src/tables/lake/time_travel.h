#pragma once

#include <cstdint>

#include "base/result.h"
#include "base/time.h"
#include "tables/lake/lake.h"

namespace podium::lake {

/// A kept snapshot. The error says how to list them.
Result<const iceberg::Snapshot*> GetSnapshot(const Table& table, int64_t snapshot_id);

/// The snapshot that was current at `time`, by the clock of the machine that committed it.
Result<const iceberg::Snapshot*> SnapshotAt(const Table& table, Micros time);

/// The table as `snapshot` left it, with the columns that it had then. Only for reading.
TablePtr AtSnapshot(const Table& table, const iceberg::Snapshot* snapshot);

}  // namespace podium::lake
