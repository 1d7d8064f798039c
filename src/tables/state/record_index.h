#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/filter.h"
#include "tables/lake/table.h"
#include "tables/state/index_folder.h"

namespace podium::lake {

/// A live row whose key has this hash.
struct HashedRow {
  uint64_t hash;
  int64_t position;  ///< As `kPosition`.
};

/// Finds a table's rows by a key, without reading the table.
///
/// Data files that the index does not cover yet are indexed on the spot, and so are those whose
/// part of it is damaged. Only the holder of the writer lock may use it. A small table has no index
/// and is read whole, as is any table by an executor without local caches.
class RecordIndex {
 public:
  /// `root` holds the indexes of all tables. `table` must outlive this object.
  RecordIndex(const std::string& root, const Table& table, const std::vector<std::string>& columns);

  /// The key is deterministic SQL over the table's columns, whose names it quotes. A part that
  /// raises an error counts as null.
  static RecordIndex OnExpressions(const std::string& root, const Table& table,
                                   const std::vector<std::string>& expressions);

  /// The same for only the rows where `condition`, which is such SQL too, is true. Searches find no
  /// others.
  [[nodiscard]] RecordIndex Where(const std::string& condition) const;

  /// The same for only the files that may have a row that passes `filter`. It shares the index, and
  /// does not extend it to other files.
  [[nodiscard]] RecordIndex InFiles(iceberg::Filter filter) const;

  /// The same for a process without the writer lock. It changes nothing on the disk, and reads
  /// whole the files that the index does not cover.
  [[nodiscard]] RecordIndex ReadOnly() const;

  /// Whether rows are found through an index, and not by reading the table.
  [[nodiscard]] Result<bool> IsUsed() const;

  /// Covers every live file now, which the next search would otherwise do.
  [[nodiscard]] Result<void> Update() const;

  /// The live rows, with positions, whose key is that of a row of `wanted`, which has the columns
  /// that the key reads, by name and type. Nulls match each other.
  [[nodiscard]] Result<sql::Relation> Lookup(const sql::Relation& wanted) const;

  /// The two halves of `Lookup`, for a caller that has less to do when there are few rows or none.
  /// The candidates may include rows of other keys.
  [[nodiscard]] Result<Slices> Candidates(const sql::Relation& wanted) const;
  [[nodiscard]] Result<sql::Relation> Matching(const Slices& candidates,
                                               const sql::Relation& wanted) const;

  /// The live rows whose `hash(e1, e2, …)` is in the one UBIGINT column of `hashes`, which may
  /// repeat. Unequal keys can share a hash.
  [[nodiscard]] Result<Slices> Find(const sql::Relation& hashes) const;

  /// Likewise in no order, for sorted and distinct `hashes`, if the index `IsUsed` and not
  /// read-only.
  [[nodiscard]] Result<std::vector<HashedRow>> FindPositions(
      std::span<const uint64_t> hashes) const;

  /// The key's hash for each row of `rows`, in order of hash.
  [[nodiscard]] Result<std::vector<uint64_t>> SortedHashes(const sql::Relation& rows) const;

  /// Removes the table's indexes.
  static void Forget(const std::string& root, const TableName& table);

  /// Removes the indexes that no search has used for a month, and the folders of all other tables.
  static void RemoveUnused(const std::string& root, const std::vector<TableName>& tables);

 private:
  friend class CoveringIndex;

  RecordIndex(const Table& table, std::string root, const std::vector<std::string>& expressions);

  [[nodiscard]] std::string Adopt(const std::string& expression);
  [[nodiscard]] Result<IndexFolder<IndexEntry>> OpenFolder() const;
  [[nodiscard]] std::string Path(std::string_view kind = "") const;
  [[nodiscard]] Result<Slices> SearchedRows() const;
  [[nodiscard]] std::string HashSql() const;
  [[nodiscard]] Result<sql::Relation> ScanIndexed(const Slices& slices) const;
  [[nodiscard]] Result<Slices> FindSlices(std::vector<uint64_t> sorted_hashes) const;
  [[nodiscard]] Result<void> Index(const Slices& files,
                                   const IndexFolder<IndexEntry>::AddEntry& add) const;

  const Table& table_;
  std::string root_;
  std::string identity_;          ///< All that the entries depend on. It names the folder.
  std::vector<std::string> key_;  ///< These two are SQL that raises no error.
  std::string condition_;
  std::optional<iceberg::Filter> files_;
  bool is_writable_ = true;
};

/// The live rows of `table` at these positions.
Result<Slices> SlicesAt(const Table& table, std::span<const HashedRow> rows);

/// `left.a IS NOT DISTINCT FROM right.a AND …`
std::string SameValues(const std::vector<std::string>& columns, std::string_view left,
                       std::string_view right);

}  // namespace podium::lake
