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

/// How many snapshots a table keeps while even `kDefaultKeptSnapshots` span only minutes.
inline constexpr int kKeptSnapshotsOfStream = 10;

/// How many earlier metadata files a table lists, unless its properties say otherwise.
inline constexpr int kDefaultKeptVersions = 3;

/// Whether the table has had 32 commits, and its latest came less than five seconds apart on
/// average. Its metadata would then soon outweigh its rows.
bool CommitsOften(const TableMetadata& table);

/// A snapshot to follow the current one, later than anything in `table`, with no files yet.
Snapshot NextSnapshot(const TableMetadata& table);

void MakeCurrent(TableMetadata& table, Snapshot snapshot);

/// Forgets the snapshots, with the refs, statistics and log entries that name them.
void ExpireSnapshots(TableMetadata& table, const std::set<int64_t>& ids);

/// Drops the metadata log's entries that are older than every snapshot.
void ForgetVersionsBeforeSnapshots(TableMetadata& table);

/// Expires the oldest snapshots and metadata log entries, as the table's properties or pace say.
Result<void> ApplyRetention(TableMetadata& table);

/// The specs of `next` whose source column has been dropped since `before`.
/// Java and PyIceberg bind every spec to the current schema, and fail on such a one.
std::set<int> UnboundSpecs(const TableMetadata& before, const TableMetadata& next);

/// Removes the specs and expires the snapshots that use them. Fails if one of those is current
/// or is named by a ref.
Result<void> DropSpecs(storage::ObjectStore& store, TableMetadata& table, const std::set<int>& ids);

// A table's commits must be dated in order, so one made by a clock that ran ahead would drag every
// later commit along with it.

/// Moves the commits that are dated after `now_ms` to just before it, keeping their distances. If
/// they do not fit after the last earlier commit, it is this clock that is behind, and they stay.
void RedateFutureCommits(TableMetadata& table, int64_t now_ms);

/// Records `now_ms` in a snapshot that had to be dated well after it.
void NoteTrueTime(Snapshot& snapshot, int64_t now_ms);

/// When the entry's snapshot became current, by the clock of its writer.
int64_t TrueTime(const TableMetadata& table, const SnapshotLogEntry& entry);

}  // namespace podium::iceberg
