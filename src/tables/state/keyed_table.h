#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {

/// What must change for some stored rows to become the wanted ones. Rows pair off by a key, in
/// which nulls match each other, and a pair with equal values is no change. Each side is read once.
/// Its relations last as long as it does.
class RowDifference {
 public:
  /// `stored` has positions. A key that it has occurs at most once on each side.
  static Result<RowDifference> Of(sql::Engine& engine, const sql::Relation& stored,
                                  const sql::Relation& wanted, const std::vector<std::string>& key,
                                  const std::vector<std::string>& values);

  [[nodiscard]] bool empty() const { return pairs_.rows() == 0; }

  /// The wanted rows that are new or differ. Two columns of its own follow theirs.
  [[nodiscard]] sql::Relation added() const;

  /// The `kPosition` of each stored row that differs, or is not wanted.
  [[nodiscard]] sql::Relation removed() const;

 private:
  explicit RowDifference(sql::TempTable pairs) : pairs_(std::move(pairs)) {}

  sql::TempTable pairs_;
};

/// A table's next snapshot, as rows that are found and replaced by key. It reads the rows that the
/// writer started from, and not its own changes.
class KeyedTable {
 public:
  struct Counts {
    int64_t written = 0;
    int64_t deleted = 0;
  };

  /// `writer` must outlive it.
  KeyedTable(TableWriter& writer, std::vector<std::string> key)
      : writer_(writer), key_(std::move(key)) {}

  /// The stored rows, with positions, that have one of `keys`. See `RecordIndex`.
  [[nodiscard]] Result<sql::Relation> Get(const std::string& index_root,
                                          const sql::Relation& keys) const;

  /// Puts `rows` in the place of `stored`: the rows, with positions, of all keys that may change.
  /// A row whose `values` are as stored stays in its file, and a key that `rows` lacks is deleted.
  /// `stored` is not read if the writer started from no rows.
  [[nodiscard]] Result<Counts> Upsert(const sql::Relation& stored, const sql::Relation& rows,
                                      const std::vector<std::string>& values);

  /// Deletes `stored`, which has positions, and counts them.
  [[nodiscard]] Result<int64_t> Delete(const sql::Relation& stored);

 private:
  TableWriter& writer_;
  std::vector<std::string> key_;
};

}  // namespace podium::lake
