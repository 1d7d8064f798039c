#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/table.h"
#include "tables/state/index_folder.h"

namespace podium::lake {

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
                                   std::vector<std::string> expressions);

  /// Whether rows are found through an index, and not by reading the table.
  [[nodiscard]] Result<bool> IsUsed() const;

  /// Covers every live file now, which the next search would otherwise do.
  [[nodiscard]] Result<void> Update() const;

  /// The live rows, with positions, whose key is that of a row of `wanted`, which has the columns
  /// that the key reads, by name and type. Nulls match each other.
  [[nodiscard]] Result<sql::Relation> Lookup(const sql::Relation& wanted) const;

  /// The live rows whose `hash(e1, e2, …)` is in the one UBIGINT column of `hashes`, which may
  /// repeat. Unequal keys can share a hash.
  [[nodiscard]] Result<Slices> Find(const sql::Relation& hashes) const;

  /// Likewise in no order, for sorted and distinct `hashes`, if the index `IsUsed`.
  [[nodiscard]] Result<std::vector<HashedRow>> FindPositions(
      std::span<const uint64_t> hashes) const;

  /// The key's hash for each row of `rows`, in order of hash.
  [[nodiscard]] Result<std::vector<uint64_t>> SortedHashes(const sql::Relation& rows) const;

  /// Removes the table's indexes.
  static void Forget(const std::string& root, const TableName& table);

  /// Removes the indexes that no search has used for a month, and those of all other tables.
  static void RemoveUnused(const std::string& root, const std::vector<TableName>& tables);

 private:
  explicit RecordIndex(const Table& table) : table_(table) {}

  void SetKey(const std::string& root, std::vector<std::string> expressions);
  [[nodiscard]] std::string HashSql() const;
  [[nodiscard]] Result<void> Cover(IndexFolder& folder) const;
  [[nodiscard]] Result<void> AddRun(IndexFolder& folder, Slices files) const;

  const Table& table_;
  std::vector<std::string> key_;  ///< SQL that raises no error.
  std::string folder_;
};

/// The live rows of `table` at these positions.
Result<Slices> SlicesAt(const Table& table, std::span<const HashedRow> rows);

/// `left.a IS NOT DISTINCT FROM right.a AND …`
std::string SameValues(const std::vector<std::string>& columns, std::string_view left,
                       std::string_view right);

}  // namespace podium::lake
