#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/state/record_index.h"

namespace podium::lake {

/// Finds rows by key like a `RecordIndex`, and gives one small column of theirs without reading
/// them. Keys count as equal if their 128-bit digests are.
class CoveringIndex {
 public:
  /// `value` is a column that is never null, or empty. Nothing if the table has no indexes, or if
  /// these columns' types do not suit. `table` must outlive the index.
  static Result<std::optional<CoveringIndex>> Of(const std::string& root, const Table& table,
                                                 const std::vector<std::string>& key,
                                                 const std::string& value);

  /// Covers every live file now, which the next search would otherwise do.
  [[nodiscard]] Result<void> Update() const;

  /// For each live row whose key is in `wanted`: its `kPosition`, its value, and the `id` of one
  /// such row of `wanted`. That has the key's columns by name and type, and `id` as a BIGINT.
  /// Nothing if there are no rows; otherwise they can be read once.
  [[nodiscard]] Result<std::optional<sql::Relation>> Lookup(const sql::Relation& wanted,
                                                            const std::string& id) const;

 private:
  using Folder = IndexFolder<CoveringEntry>;

  CoveringIndex(const Table& table, std::string path) : table_(table), path_(std::move(path)) {}

  [[nodiscard]] Result<Folder> OpenFolder() const;
  [[nodiscard]] Result<void> ReadEntries(const sql::Relation& rows, const std::string& value,
                                         const std::string& number,
                                         const Folder::AddEntry& add) const;

  const Table& table_;
  std::string path_;
  std::vector<sql::Column> key_;
  std::optional<sql::Column> value_;
};

}  // namespace podium::lake
