#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::features {

/// The rows that a training set starts from.
struct Labels {
  sql::Relation rows;        ///< In order.
  bool is_all_text = false;  ///< Whether their types have yet to be told, as in a CSV file.
};

/// A CSV, JSON Lines or Parquet file, by its extension.
Result<Labels> OpenLabelFile(sql::Engine& engine, const std::string& path);

/// Labels as a table of the engine, which lasts as long as that does.
struct StoredLabels {
  /// Has `_row`, `_at` in microseconds, and each column as `_label0`, `_label1`…
  sql::Relation table;
  std::vector<sql::Column> columns;
  int64_t count = 0;

  /// The stored name of one of `columns`.
  [[nodiscard]] std::string NameOf(const sql::Column& column) const;
};

/// The labels' column of this name, or an error that says `purpose` and suggests another.
Result<const sql::Column*> FindLabelColumn(const std::vector<sql::Column>& columns,
                                           const std::string& name, std::string_view purpose);

/// A row whose time cannot be read is an error.
Result<StoredLabels> StoreLabels(sql::Engine& engine, const Labels& labels,
                                 const std::string& time_column);

/// SQL for one of the columns, in which text becomes numbers or booleans where that loses nothing.
Result<std::string> TypedLabel(sql::Engine& engine, const StoredLabels& labels,
                               const sql::Column& column);

}  // namespace podium::features
