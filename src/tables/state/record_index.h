#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/table.h"
#include "tables/state/index_run.h"

namespace podium::lake {

/// Finds a table's rows by the values of some columns, without reading the table.
///
/// The index is a folder of runs, each covering some data files. Data files never change, so a
/// run stays true whoever commits: files that have left the table are ignored, and files that no
/// sound run covers are indexed on the spot. Only the holder of the writer lock may use it.
/// An executor without local caches joins with the whole table, and leaves new files unindexed.
class RecordIndex {
 public:
  /// `root` holds the indexes of all tables. `table` must outlive this object.
  RecordIndex(const std::string& root, const Table& table, std::vector<std::string> columns);

  /// Covers every live file, and merges small runs.
  [[nodiscard]] Result<void> Update();

  /// The live rows, with positions, whose values are among those of `wanted`, which has the indexed
  /// columns by name and type. Nulls match each other.
  [[nodiscard]] Result<sql::Relation> Lookup(const sql::Relation& wanted);

  /// Removes the table's indexes.
  static void Forget(const std::string& root, const TableName& table);

 private:
  [[nodiscard]] Result<sql::Relation> Candidates(const sql::Relation& wanted);
  [[nodiscard]] Result<Slices> FindHashes(const std::vector<uint64_t>& hashes);
  void OpenRuns();
  [[nodiscard]] Result<void> AddRun(const Slices& files);
  [[nodiscard]] Result<void> MergeSmallRuns();
  [[nodiscard]] const Slice* LiveFile(const CoveredFile& file) const;

  const Table& table_;
  std::vector<std::string> columns_;
  std::string folder_;
  std::map<std::string_view, const Slice*> live_files_;
  std::vector<IndexRun> runs_;
};

/// `left.a IS NOT DISTINCT FROM right.a AND …`
std::string SameValues(const std::vector<std::string>& columns, std::string_view left,
                       std::string_view right);

}  // namespace podium::lake
