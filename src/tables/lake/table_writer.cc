#include "tables/lake/table_writer.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "io/sql/sql_format.h"
#include "tables/lake/deletes/folding.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/row_lineage.h"

namespace podium::lake {

using iceberg::DataFile;

TableWriter::TableWriter(Services services, TableName name, std::shared_ptr<const Table> base,
                         iceberg::TableMetadata draft, const Layout& layout, WriteMode mode,
                         std::unique_ptr<StagedFiles> files)
    : services_(services),
      base_(std::move(base)),
      copy_on_write_(layout.copy_on_write),
      automatic_layout_(!layout.partition),
      files_(std::move(files)),
      change_{.name = std::move(name), .draft = std::move(draft)},
      new_version_(RandomUuid()) {
  if (base_ == nullptr) return;
  change_.base = base_->stored();
  change_.remove_all = mode == WriteMode::kReplace;
  progress_ = base_->progress().value_or(Progress());
}

Result<int64_t> TableWriter::Append(const std::string& query) {
  std::vector<DataFile> files =
      PODIUM_TRY(files_->WriteRows(change_.draft, query, automatic_layout_));
  int64_t rows = 0;
  for (DataFile& file : files) {
    rows += file.record_count;
    added_.push_back(Slice::Whole(std::move(file), 0));
  }
  return rows;
}

void TableWriter::AddFile(DataFile file, const RowSet& live_rows) {
  added_.push_back({std::make_shared<const DataFile>(std::move(file)), 0, live_rows});
}

Result<int64_t> TableWriter::KeepOfAdded(const std::string& predicate) {
  if (added_.empty()) return 0;
  const iceberg::Schema schema = change_.draft.CurrentSchema();
  for (uint32_t number = 0; Slice& slice : added_) slice.number = number++;
  const sql::Relation added = PODIUM_TRY(ScanSql(services_, schema, added_, Positions::kInclude));
  const sql::TextRows counts = PODIUM_TRY(services_.engine.Texts(
      PODIUM_SQL("SELECT _position >> 32, count(*) FROM {added} WHERE NOT {predicate} GROUP BY 1",
                 added, predicate)));
  std::map<uint32_t, int64_t> unwanted;
  for (const auto& row : counts) unwanted[std::stoul(*row[0])] = std::stoll(*row[1]);

  int64_t rows = 0;
  Slices touched;
  for (Slice& slice : std::exchange(added_, {})) {
    const int64_t count = unwanted[slice.number];
    rows += count;
    (count == 0 ? added_ : touched).push_back(std::move(slice));
  }
  if (CountRows(touched) > rows) {
    const sql::Relation mixed = PODIUM_TRY(ScanSql(services_, schema, touched));
    PODIUM_TRY(Append(PODIUM_SQL("FROM {mixed} WHERE {predicate}", mixed, predicate)));
  }
  for (const Slice& slice : touched) files_->Discard(slice.file->path);
  return rows;
}

Result<int64_t> TableWriter::Delete(const std::string& positions_query) {
  if (base() == nullptr) return 0;
  return ReadPositions(services_.engine, positions_query, deleted_);
}

void TableWriter::Note(const std::string& name, const std::string& value) {
  change_.summary[std::string(kNotePrefix) + name] = value;
}

Result<Slices> TableWriter::SurvivingRows() const {
  if (base() == nullptr) return Slices();
  Slices live = PODIUM_TRY(base_->contents())->live;
  for (const auto& [number, rows] : deleted_) live.at(number).rows -= rows;
  return live;
}

Result<sql::Relation> TableWriter::ScanStaged() const {
  Slices rows = PODIUM_TRY(SurvivingRows());
  rows.insert(rows.end(), added_.begin(), added_.end());
  return ScanSql(services_, change_.draft.CurrentSchema(), rows);
}

bool TableWriter::ChangesRows() const {
  return !change_.rows_unchanged &&
         (base() == nullptr || !added_.empty() || !deleted_.empty() || ChangesColumns());
}

bool TableWriter::ChangesColumns() const {
  return base_ != nullptr && base_->columns() != columns();
}

std::vector<sql::Column> TableWriter::columns() const {
  return EngineColumns(change_.draft.CurrentSchema());
}

const std::string& TableWriter::version() const {
  return ChangesRows() ? new_version_ : base_->version();
}

bool TableWriter::HasChanges() const {
  if (base() == nullptr || ChangesRows()) return true;
  const iceberg::TableMetadata& before = base_->metadata();
  return progress_ != base_->progress() || change_.draft.properties != before.properties ||
         change_.draft.format_version != before.format_version ||
         change_.draft.current_schema_id != before.current_schema_id ||
         change_.draft.default_spec_id != before.default_spec_id;
}

void TableWriter::NoteCounts() {
  int64_t removed = 0;
  for (const auto& [number, rows] : deleted_) removed += rows.size();
  // Replacing a table must work even if its files are damaged.
  if (change_.remove_all) removed = base_->CountRows().value_or(0);
  Note("rows-added", std::to_string(ChangesRows() ? CountRows(added_) : 0));
  Note("rows-removed", std::to_string(ChangesRows() ? removed : 0));
}

Result<iceberg::TableChange> TableWriter::Finish() {
  NoteCounts();
  if (!deleted_.empty()) {
    const Slices survivors = PODIUM_TRY(SurvivingRows());
    Slices touched;
    for (const auto& [number, rows] : deleted_) touched.push_back(survivors[number]);
    PODIUM_TRY(copy_on_write_ ? CopySurvivors(touched) : WriteDeletes(touched));
  }
  Slices born_with_deletes;
  for (const Slice& slice : added_) {
    change_.added.push_back(*slice.file);
    if (slice.IsWholeFile()) continue;
    if (change_.draft.format_version >= 3) {
      PODIUM_TRY(AddVector(slice));
    } else {
      born_with_deletes.push_back({slice.file, slice.number, slice.OtherRows()});
    }
  }
  change_.added.append_range(PODIUM_TRY(files_->WriteDeletes(change_.draft, born_with_deletes)));

  RecordRowProperties(change_);
  change_.summary[kVersionKey] = version();
  for (const auto& [name, value] : progress_) {
    change_.summary[std::string(kProgressPrefix) + name] = value;
  }
  return change_;
}

Result<void> TableWriter::CopySurvivors(const Slices& touched) {
  for (const Slice& slice : touched) change_.removed.push_back(slice.file->path);
  PODIUM_TRY(Append(PODIUM_TRY(ScanForRewrite(services_, change_.draft, touched)).SelectAll()));
  return {};
}

Result<void> TableWriter::WriteDeletes(const Slices& touched) {
  Slices deleted;
  for (const Slice& slice : touched) {
    if (slice.rows.empty()) {
      change_.removed.push_back(slice.file->path);
    } else if (change_.draft.format_version >= 3) {
      PODIUM_TRY(AddVector(slice));
    } else {
      deleted.push_back({slice.file, slice.number, deleted_[slice.number]});
    }
  }
  if (deleted.empty()) return {};
  const FoldedFiles folded = PODIUM_TRY(CrowdedDeleteFiles(*base_, deleted));
  return WritePositionDeletes(*base_, deleted, folded, *files_, change_);
}

Result<void> TableWriter::AddVector(const Slice& survivors) {
  change_.delete_targets.push_back(survivors.file->path);
  change_.added.push_back(PODIUM_TRY(files_->WriteVector(change_.draft, survivors)));
  return {};
}

}  // namespace podium::lake
