#pragma once

#include <cstdint>
#include <set>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/commit.h"

/// What a table's metadata remembers. Nothing here removes a file.
namespace podium::iceberg {

/// The table property that lists, with spaces between, the ids of snapshots to keep besides.
inline constexpr const char* kKeptAlsoProperty = "podium.snapshots-in-use";

/// A snapshot to follow the current one, later than anything in `table`, with no files yet.
Snapshot NextSnapshot(const TableMetadata& table);

void MakeCurrent(TableMetadata& table, Snapshot snapshot);

/// Forgets the snapshots, with the refs, statistics and log entries that name them.
void ExpireSnapshots(TableMetadata& table, const std::set<int64_t>& ids);

/// Drops the metadata log's entries that are older than every snapshot.
void ForgetVersionsBeforeSnapshots(TableMetadata& table);

/// Expires the oldest snapshots and metadata log entries, as the table's properties say.
Result<void> ApplyRetention(TableMetadata& table);

/// The specs of `next` whose source column has been dropped since `before`.
/// Java and PyIceberg bind every spec to the current schema, and fail on such a one.
std::set<int> StrandedSpecs(const TableMetadata& before, const TableMetadata& next);

/// Removes the specs and expires the snapshots that use them. Fails if one of those is current
/// or is named by a ref.
Result<void> DropSpecs(storage::ObjectStore& store, TableMetadata& table, const std::set<int>& ids);

}  // namespace podium::iceberg
