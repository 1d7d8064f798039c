#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/commit.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::iceberg {

/// Small manifests of one spec and content are merged when there would be more than this many.
inline constexpr int kMaxSmallManifests = 16;
inline constexpr int64_t kSmallManifestBytes = int64_t{1} << 20;

/// The size of a set of files.
struct FileTotals {
  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t records = 0;
  int64_t bytes = 0;
  int64_t position_deletes = 0;
  int64_t equality_deletes = 0;

  void Add(const DataFile& file);
};

/// The totals in a snapshot's summary; nothing unless its writer recorded all of them.
std::optional<FileTotals> RecordedTotals(const Snapshot& snapshot);

/// The change's own summary with the operation and the standard counts.
Properties Summarise(const TableChange& change, const FileTotals& before,
                     const FileTotals& removed);

/// The files of a new snapshot.
struct FileChanges {
  std::vector<ManifestFile> kept;  ///< The parent's manifests that stay as they are.
  std::vector<std::vector<ManifestEntry>> to_write;  ///< One group for each spec and content.
  Properties summary;
};

/// Works out what `change` does to the files of `table`'s current snapshot, and writes nothing.
/// A plain append reads only the manifest list. kConflict if a file that the change needs is not
/// live, or if one that it removes has new deletes.
Result<FileChanges> PlanFileChanges(storage::ObjectStore& store, const TableMetadata& table,
                                    const TableChange& change, int64_t snapshot_id,
                                    const std::set<int>& unbound_specs);

}  // namespace podium::iceberg
