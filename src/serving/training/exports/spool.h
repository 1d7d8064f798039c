#pragma once

#include <functional>
#include <span>

#include "io/sql/engine.h"
#include "io/sql/vector.h"
#include "stages/learning/trees.h"

namespace podium::serving {

/// Rows that are ready to be written to a file.
struct Export {
  /// Gives them in order. It reads tables that last as long as the engine, and that its cursors can
  /// see.
  std::string query;
  std::vector<std::string> notes;
};

/// Gathers rows in order, in a table that the engine spills past its memory limit. So a file is
/// begun only once all of its rows are known to be good.
class Spool {
 public:
  static Result<Spool> Create(sql::Engine& engine, const std::vector<sql::Type>& types);

  /// Writes the next of the added rows to `columns`, at `row`.
  using WriteNext = std::function<void(std::span<sql::VectorWriter> columns, size_t row)>;

  [[nodiscard]] Result<void> Add(size_t count, const WriteNext& write_next);

  /// Its columns are `ColumnAt` of 0, 1…
  [[nodiscard]] const sql::Relation& table() const { return table_; }
  static std::string ColumnAt(size_t place);

 private:
  explicit Spool(sql::Engine& engine) : engine_(&engine) {}

  sql::Engine* engine_;
  sql::Relation table_;
  std::vector<sql::Column> columns_;
};

/// A file's columns. Those that are added first keep their names.
class ExportColumns {
 public:
  /// A name that is taken gets underscores in front.
  [[nodiscard]] std::string Name(const std::string& sql, const std::string& name);

  /// A select list of a spool's columns from `first` on, under the names of `inputs`.
  [[nodiscard]] std::string NameInputs(std::span<const learning::Input> inputs, size_t first);

  /// For users to read: which were renamed, and which hold categories.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::vector<sql::Column> taken_;
  std::vector<std::string> notes_;
};

/// Writes one row of trees' inputs, with null for NaN.
void WriteInputs(std::span<const double> inputs, std::span<sql::VectorWriter> columns, size_t row);

}  // namespace podium::serving
