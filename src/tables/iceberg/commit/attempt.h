#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/commit.h"
#include "tables/iceberg/commit/file_changes.h"

namespace podium::iceberg {

/// Writes the manifests and metadata files for one try at a commit. No reader sees them until
/// the catalog names them.
class Attempt {
 public:
  /// `may_redate` is the catalog's `KeepsMetadataAsWritten`.
  Attempt(storage::ObjectStore& store, bool may_redate) : store_(store), may_redate_(may_redate) {}

  /// The version that applies `change` to `current`, which is null for a new table.
  Result<TableVersion> Stage(const TableChange& change, const TableVersion* current);

  /// Makes the versions staged so far durable.
  Result<void> Flush();

  /// Removes what it can of the files written. Only after a definite failure.
  void Discard();

 private:
  Result<void> WriteSnapshot(const TableMetadata& table, FileChanges files, Snapshot& snapshot);
  std::string Add(const TableMetadata& table, std::string_view name, std::string bytes);

  storage::ObjectStore& store_;
  bool may_redate_;
  std::vector<storage::NewFile> unwritten_;
  std::vector<std::string> written_;
};

}  // namespace podium::iceberg
