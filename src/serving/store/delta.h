#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "io/sql/vector.h"
#include "tables/lake/table.h"

namespace podium::serving {

/// What takes a copy of a table, as bytes by key, from one version to the next.
struct Delta {
  std::string version;
  bool is_whole = false;  ///< Keys that it does not name are gone.
  std::unordered_map<std::string, std::optional<std::string>> entries;  ///< Nothing removes a key.
};

/// Of `online.GROUP`. It reads only the rows that have changed since `held`, if the table still has
/// that version.
Result<Delta> ReadRecords(const lake::Table& table, const std::string& held);

/// How the rows of a table that has several for a key become entries.
struct Projection {
  std::vector<std::string> key_columns;
  std::string key;  ///< SQL over those, as text.
  /// A query over a relation that has all rows of some keys. Its first column is the key.
  std::function<std::string(const sql::Relation&)> query;
  /// Adds a row of that query to its key's bytes.
  std::function<void(const sql::Batch&, size_t row, std::string& bytes)> append;
};

/// Reads only the keys that have changed since `held`, if the table still has that version. It
/// finds them by the index in `index_folder`, if the lake's writer has left one.
Result<Delta> ReadDelta(const std::string& index_folder, const lake::Table& table,
                        const std::string& held, const Projection& projection);

/// Likewise the keys of the relation `touched`, or the whole table if that is empty.
Result<Delta> ReadEntries(const std::string& index_folder, const lake::Table& table,
                          const sql::Relation& touched, const Projection& projection);

}  // namespace podium::serving
