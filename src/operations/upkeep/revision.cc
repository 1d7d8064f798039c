#include "operations/upkeep/revision.h"

#include <algorithm>
#include <map>

#include "base/random.h"
#include "io/sql/sql_format.h"
#include "io/sql/vector.h"
#include "tables/lake/deletes/folding.h"
#include "tables/lake/deletes/position_deletes.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/write/row_lineage.h"
#include "tables/publish/publish.h"

namespace podium::upkeep {

using iceberg::DataFile;

Revision::Revision(lake::Lake& lake, lake::TablePtr table, const std::string& reason)
    : lake_(lake),
      table_(std::move(table)),
      files_(table_->services(), lake.address().local_folder + "/.staging", WallClock()),
      change_{.name = table_->name(),
              .base = table_->stored(),
              .draft = table_->metadata(),
              .rows_unchanged = true,
              .summary = {{std::string(lake::kNotePrefix) + "reason", reason}}},
      version_(table_->version()),
      progress_(table_->progress()) {}

Result<sql::Relation> Revision::Scan(const lake::Slices& rows) const {
  return lake::ScanForRewrite(table_->services(), table_->metadata(), rows);
}

Result<void> Revision::Write(const std::string& query, const DataFile* sibling) {
  change_.added.append_range(PODIUM_TRY(files_.WriteRows(change_.draft, query, false, sibling)));
  return {};
}

void Revision::Retire(const lake::Slices& files) {
  for (const lake::Slice& slice : files) {
    if (retired_.insert(slice.file->path).second) change_.removed.push_back(slice.file->path);
  }
}

void Revision::FoldDeletes(const DataFile& sibling) {
  folded_partitions_.insert(PartitionOf(sibling));
}

Result<void> Revision::Copy(const lake::Slices& survivors) {
  for (const lake::Slice& slice : survivors) {
    if (slice.rows.empty()) continue;
    PODIUM_TRY(Write(PODIUM_TRY(Scan({slice})).SelectAll(), slice.file.get()));
  }
  Retire(survivors);
  return {};
}

Result<int64_t> Revision::Remove(const std::string& predicate, const lake::Slices& files) {
  const sql::Relation rows = PODIUM_TRY(table_->Scan(files, lake::Positions::kInclude));
  std::map<uint32_t, lake::RowSet> found;
  PODIUM_TRY(lake_.engine().ForEachBatch(
      PODIUM_SQL("SELECT {kPosition} FROM {rows} AS stored WHERE {predicate}", lake::kPosition,
                 rows, predicate),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          const auto position = batch[0].At<int64_t>(row);
          found[static_cast<uint32_t>(position >> 32)].Add(static_cast<uint32_t>(position));
        }
      }));
  if (found.empty()) return 0;

  const lake::Slices& live = PODIUM_TRY(table_->contents())->live;
  lake::Slices survivors;
  int64_t count = 0;
  for (const auto& [number, gone] : found) {
    survivors.emplace_back(live.at(number)).rows -= gone;
    count += gone.size();
  }
  PODIUM_TRY(Copy(survivors));
  rows_removed_ += count;
  change_.rows_unchanged = false;
  version_ = RandomUuid();
  return count;
}

void Revision::Expire(const std::set<int64_t>& snapshots) {
  std::erase_if(change_.draft.snapshots,
                [&](const iceberg::Snapshot& snapshot) { return snapshots.contains(snapshot.id); });
}

void Revision::DropOldSchemas() {
  const iceberg::TableMetadata& before = table_->metadata();
  std::erase_if(change_.draft.schemas, [&](const iceberg::Schema& schema) {
    const auto needs_it = [&](const iceberg::PartitionSpec& spec) {
      return spec.BindsTo(schema) && !spec.BindsTo(before.CurrentSchema());
    };
    return schema.id != before.current_schema_id && std::ranges::none_of(before.specs, needs_it);
  });
}

void Revision::SetProperty(const std::string& name, const std::string& value) {
  if (value.empty()) {
    change_.draft.properties.erase(name);
  } else {
    change_.draft.properties[name] = value;
  }
}

Result<void> Revision::WriteFoldedDeletes() {
  // A deletion vector has one data file, and leaves with it.
  if (change_.draft.format_version >= 3 || (retired_.empty() && folded_partitions_.empty())) {
    return {};
  }
  lake::FoldedFiles folded = PODIUM_TRY(lake::OutdatedDeleteFiles(*table_, change_));
  const lake::Contents* contents = PODIUM_TRY(table_->contents());
  for (const DataFile& file : contents->delete_files) {
    if (lake::IsPositionDeleteFile(file) && folded_partitions_.contains(PartitionOf(file))) {
      folded.insert(file.path);
    }
  }
  return lake::WritePositionDeletes(*table_, {}, folded, files_, change_);
}

bool Revision::HasChanges() const {
  const iceberg::TableMetadata& before = table_->metadata();
  return !change_.removed.empty() || change_.merge_manifests || progress_ != table_->progress() ||
         change_.draft.snapshots.size() != before.snapshots.size() ||
         change_.draft.properties != before.properties;
}

void Revision::Summarise() {
  const std::string note(lake::kNotePrefix);
  change_.summary[note + "rows-added"] = "0";
  change_.summary[note + "rows-removed"] = std::to_string(rows_removed_);
  lake::RecordRowProperties(change_);
  // A version would vouch for rows that another engine has changed.
  if (!progress_) return;
  change_.summary[lake::kVersionKey] = version_;
  for (const auto& [name, value] : *progress_) {
    change_.summary[std::string(lake::kProgressPrefix) + name] = value;
  }
}

Result<void> Revision::CommitAll(const std::vector<Revision*>& revisions) {
  std::vector<iceberg::TableChange> changes;
  for (Revision* revision : revisions) {
    PODIUM_TRY(revision->WriteFoldedDeletes());
    if (!revision->HasChanges()) continue;
    revision->Summarise();
    changes.push_back(revision->change_);
  }
  if (changes.empty()) return {};
  lake::Lake& lake = revisions.front()->lake_;
  Result<void> committed = lake.CommitChanges(changes);
  if (committed || committed.error().code == Code::kOutcomeUnknown) {
    for (Revision* revision : revisions) revision->files_.Keep();
  }
  PODIUM_TRY(std::move(committed));
  for (const iceberg::TableChange& change : changes)
    PODIUM_TRY(formats::Publish(lake, change.name));
  return {};
}

bool IsOurs(const lake::Table& table) {
  return table.metadata().properties.contains(lake::kFormatVersionProperty);
}

Inventory TakeInventory(lake::Lake& lake) {
  Inventory inventory;
  for (const lake::TableName& name : lake.List()) {
    const bool is_borrowed =
        name.role() == TableRole::kBronze && !lake.address().environment.empty();
    if (is_borrowed || name.role() == TableRole::kForeign) continue;
    const Result<lake::TablePtr> table = lake.Find(name);
    if (!table) inventory.unreadable[name] = table.error();
    if (table && *table != nullptr && IsOurs(**table)) inventory.tables.push_back(*table);
  }
  return inventory;
}

Result<std::vector<lake::TablePtr>> OwnTables(lake::Lake& lake) {
  Inventory inventory = TakeInventory(lake);
  if (!inventory.unreadable.empty()) return std::unexpected(inventory.unreadable.begin()->second);
  return std::move(inventory.tables);
}

}  // namespace podium::upkeep
