#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/catalog.h"
#include "tables/iceberg/data_file.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// The table property for how many snapshots a commit keeps, besides those that a ref names.
inline constexpr std::string_view kKeptSnapshotsProperty = "podium.snapshots-to-keep";
inline constexpr int kDefaultKeptSnapshots = 100;

inline constexpr int kMaxCommitAttempts = 20;

/// A table at one version.
struct TableVersion {
  std::string metadata_location;
  TableMetadata metadata;
};

/// Reads a metadata file, plain or gzipped.
Result<TableVersion> LoadVersion(storage::ObjectStore& store, const std::string& metadata_location);

/// Counts on from the location of `00007-UUID.metadata.json` or `v7.metadata.json`, or starts at 0.
std::string NextMetadataName(std::string_view previous, std::string_view uuid);

/// One new snapshot of one table. Its files are already written and durable.
struct TableChange {
  /// What may have been committed since `base` without failing this change. In every case the
  /// files that it removes or deletes from must be live, the removed ones with no new deletes.
  enum class Isolation {
    kSnapshot,      ///< Anything.
    kSerializable,  ///< Nothing that changed rows or recorded progress: only `replace` snapshots.
  };

  TableName name;
  std::optional<TableVersion> base;  ///< Nothing creates the table.
  /// `base`'s metadata, or `NewTable`, with the schema, specs and properties to commit.
  /// It may also have another location, and lack snapshots: those expire, with their refs.
  /// Its `current_snapshot_id` is ignored.
  TableMetadata draft;
  Isolation isolation = Isolation::kSerializable;

  bool remove_all = false;
  /// Paths of data and delete files. Delete files left with nothing to apply to go as well.
  /// A deletion vector goes only with its data file, or when `added` has another for that file.
  std::vector<std::string> removed;
  std::vector<DataFile> added;              ///< Data files and position deletes.
  std::vector<std::string> delete_targets;  ///< The data files that the added deletes name.
  bool rows_unchanged = false;              ///< Makes the operation `replace`.
  bool merge_manifests = false;             ///< Writes every manifest anew.
  Properties summary;                       ///< Stored beside the standard counts.
  /// Rolls back: the new snapshot follows this one. Later ones stay, off the table's ancestry.
  std::optional<int64_t> parent_snapshot_id;
};

/// Commits the changes together, and gives each table's new version in the same order.
/// When another writer got in first, it validates against the new version and retries.
/// It never removes `added` files. After kOutcomeUnknown the caller must keep them; after any
/// other error nothing was committed.
Result<std::vector<TableVersion>> Commit(storage::ObjectStore& store, Catalog& catalog,
                                         const std::vector<TableChange>& changes);

}  // namespace podium::iceberg
