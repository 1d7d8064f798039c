#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/table.h"
#include "tables/lake/write/layout.h"
#include "tables/lake/write/staged_files.h"

namespace podium::lake {

enum class WriteMode {
  kAmend,    ///< Keeps the rows that are not deleted. The columns may only be added to.
  kReplace,  ///< Starts from no rows.
};

/// The next snapshot of one table. Readers see nothing of it until `Lake::Commit`, and dropping
/// it removes the files that it wrote.
class TableWriter {
 public:
  /// `base` is null for a new table.
  TableWriter(Services services, TableName name, std::shared_ptr<const Table> base,
              iceberg::TableMetadata draft, const Layout& layout, WriteMode mode,
              std::unique_ptr<StagedFiles> files);

  [[nodiscard]] const TableName& name() const { return change_.name; }
  [[nodiscard]] Services services() const { return services_; }
  [[nodiscard]] std::vector<sql::Column> columns() const;

  /// The rows that it started from; null when it started from none.
  [[nodiscard]] const Table* base() const { return change_.remove_all ? nullptr : base_.get(); }

  /// Adds the rows of `query`, which has the table's columns by name, and counts them.
  [[nodiscard]] Result<int64_t> Append(const std::string& query);

  /// Adds a data file that is already in place.
  void AddFile(iceberg::DataFile file, const RowSet& live_rows);

  /// Takes back the added rows for which `predicate`, which is never null, is false, and counts
  /// them.
  [[nodiscard]] Result<int64_t> KeepOfAdded(const std::string& predicate);

  /// Deletes the rows of `base()` whose `kPosition` the query gives, and counts them.
  [[nodiscard]] Result<int64_t> Delete(const std::string& positions_query);

  /// Whether a published table gets other columns, by name, type or order.
  [[nodiscard]] bool ChangesColumns() const;

  /// For a table that is being replaced, once all rows are appended. If most of its published rows,
  /// read with the new columns, are among them, those stay in their files, and only the difference
  /// is committed. Counts the rows that stay.
  [[nodiscard]] Result<int64_t> ReuseEqualRows();

  /// Replaces the table's progress, which is otherwise carried over.
  void SetProgress(Progress progress) { progress_ = std::move(progress); }

  /// The table as it is published now; null if it is new.
  [[nodiscard]] const Table* published() const { return base_.get(); }

  [[nodiscard]] bool ChangesRows() const;

  [[nodiscard]] std::string Property(const std::string& name) const {
    return ValueOf(change_.draft.properties, name);
  }
  void SetProperty(const std::string& name, const std::string& value) {
    change_.draft.properties[name] = value;
  }

  /// Records a fact about this snapshot alone, such as a count, for `podium history`.
  void Note(const std::string& name, const std::string& value);

  /// Says that the rows are the base's, in other files, so nothing downstream need run.
  void MarkRowsUnchanged() { change_.rows_unchanged = true; }

  /// The rows as they would be after the commit.
  [[nodiscard]] Result<sql::Relation> ScanStaged() const;

  /// Those are the added rows, and the rows of `base()` that are not deleted, in order of `number`.
  [[nodiscard]] const Slices& added() const { return added_; }
  [[nodiscard]] Result<Slices> SurvivingRows() const;
  [[nodiscard]] const RowsByFile& deleted() const { return deleted_; }

  /// The schema and partitioning that the staged rows are read with.
  [[nodiscard]] const iceberg::TableMetadata& draft() const { return change_.draft; }

  /// What `Table::version` will be.
  [[nodiscard]] const std::string& version() const;

  /// False if committing would alter nothing: no rows, layout or progress.
  [[nodiscard]] bool HasChanges() const;

  /// Writes the deletes and describes the snapshot. Called once, by the commit.
  [[nodiscard]] Result<iceberg::TableChange> Finish();
  void KeepFiles() { files_->Keep(); }

 private:
  void NoteCounts();
  Result<void> CopySurvivors(const Slices& touched);
  Result<void> WriteDeletes(const Slices& touched);
  Result<void> AddVector(const Slice& survivors);

  Services services_;
  std::shared_ptr<const Table> base_;
  bool copy_on_write_;
  bool automatic_layout_;
  std::unique_ptr<StagedFiles> files_;
  iceberg::TableChange change_;
  std::string new_version_;
  Progress progress_;
  Slices added_;
  RowsByFile deleted_;  ///< Of the base.
};

}  // namespace podium::lake
