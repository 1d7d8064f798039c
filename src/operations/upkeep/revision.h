#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/lake.h"

namespace podium::upkeep {

/// A table's next snapshot, made of the rows that it already has. Unless rows are removed it
/// keeps the table's version and progress, so nothing downstream runs. Dropping it uncommitted
/// removes the files that it wrote.
class Revision {
 public:
  /// `lake` is open for writing. `reason` is for `podium history`.
  Revision(lake::Lake& lake, lake::TablePtr table, const std::string& reason);

  [[nodiscard]] const lake::Table& table() const { return *table_; }
  [[nodiscard]] const iceberg::TableChange& change() const { return change_; }

  /// Rows that are to be written again.
  [[nodiscard]] Result<sql::Relation> Scan(const lake::Slices& rows) const;

  /// Writes the rows of `query`, in their order, as one file in the partition of `sibling`.
  /// With no sibling they are dealt out by the table's current partitioning.
  [[nodiscard]] Result<void> Write(const std::string& query, const iceberg::DataFile* sibling);

  /// Takes the files out of the table.
  void Retire(const lake::Slices& files);

  /// Leaves the partition of `sibling` with one delete file at most.
  void FoldDeletes(const iceberg::DataFile& sibling);

  /// Writes each file again with the rows of its slice alone.
  [[nodiscard]] Result<void> Copy(const lake::Slices& survivors);

  /// Copies the files that have rows for which `predicate` holds, without them, and counts those.
  /// It looks in `files` only.
  [[nodiscard]] Result<int64_t> Remove(const std::string& predicate, const lake::Slices& files);

  /// They go with any tag or branch that names them. The current snapshot may be among them.
  void Expire(const std::set<int64_t>& snapshots);

  /// Keeps only the schemas that the table's columns and partitionings need. Every snapshot must
  /// expire with them.
  void DropOldSchemas();

  void MergeManifests() { change_.merge_manifests = true; }

  /// An empty value removes the property.
  void SetProperty(const std::string& name, const std::string& value);

  /// Nothing makes the table look changed by another engine, so that it is rebuilt.
  void SetProgress(std::optional<lake::Progress> progress) { progress_ = std::move(progress); }

  /// What `Table::version` will be.
  [[nodiscard]] const std::string& version() const { return version_; }

  /// Commits those that change anything, all or none. kConflict if someone else has changed the
  /// rows of one of the tables since it was read, so no concurrent delete is lost.
  [[nodiscard]] static Result<void> CommitAll(const std::vector<Revision*>& revisions);
  [[nodiscard]] Result<void> Commit() { return CommitAll({this}); }

 private:
  [[nodiscard]] bool HasChanges() const;
  Result<void> WriteFoldedDeletes();
  void Summarise();

  lake::Lake& lake_;
  lake::TablePtr table_;
  lake::StagedFiles files_;
  iceberg::TableChange change_;
  std::string version_;
  std::optional<lake::Progress> progress_;
  std::set<std::string> retired_;
  std::set<std::string> folded_partitions_;
  int64_t rows_removed_ = 0;
};

/// Whether Podium made the table. Upkeep leaves all others alone.
bool IsOurs(const lake::Table& table);

/// The tables that Podium made in this lake, without those that an environment borrows.
struct Inventory {
  std::vector<lake::TablePtr> tables;
  std::map<lake::TableName, Error> unreadable;
};
Inventory TakeInventory(lake::Lake& lake);

/// Those tables, for work that must miss none: it fails if one is unreadable.
Result<std::vector<lake::TablePtr>> OwnTables(lake::Lake& lake);

}  // namespace podium::upkeep
