#include "operations/upkeep/vacuum.h"

#include <algorithm>

#include "base/bounded_cache.h"
#include "stages/models/model.h"
#include "tables/iceberg/commit/history.h"
#include "tables/lake/locks/reader_mark.h"
#include "tables/lake/read/row_cache.h"
#include "tables/lake/stored_keys.h"
#include "tables/publish/publish.h"
#include "tables/state/record_index.h"
#include "tables/state/state_upkeep.h"

namespace podium::upkeep {
namespace {

GracePeriod GracePeriodFor(const VacuumOptions& options) {
  const GracePeriod usual;
  return {.for_readers = std::min(options.retain, usual.for_readers),
          .for_writers = std::clamp(options.retain, kDay, usual.for_writers),
          .for_marks = options.apply};
}

struct Expiry {
  std::set<int64_t> snapshots;
  FileNames once_committed;
  iceberg::TableVersion after;  ///< The table as it would be without those snapshots.
};

Expiry PlanExpiry(const step::Context& context, const lake::Table& table,
                  const VacuumOptions& options) {
  const Inventory inventory = TakeInventory(context.lake);
  const auto in_use = Followers(context.project, inventory.tables).SnapshotsInUse(table);
  const bool is_unsure = HasUnreadableReader(context.project, inventory, table.name());
  const Micros age = std::max(options.retain, is_unsure ? kDefaultSnapshotAge : 0);
  Expiry expiry{.snapshots = ExpiredSnapshots(table, age, in_use), .after = table.stored()};
  if (expiry.snapshots.empty()) return expiry;
  // Expiring a damaged snapshot must work.
  expiry.once_committed =
      ReachableFiles(context.lake.store(), table.stored()).value_or(FileNames());
  // The current one's files would pass to the snapshot that replaces it.
  std::set<int64_t> gone = expiry.snapshots;
  gone.erase(expiry.after.metadata.current_snapshot_id.value_or(0));
  iceberg::ExpireSnapshots(expiry.after.metadata, gone);
  iceberg::ForgetVersionsBeforeSnapshots(expiry.after.metadata);
  return expiry;
}

Result<StoredFiles> RemoveAheadOfExpiry(const step::Context& context, const lake::Table& table,
                                        const VacuumOptions& options) {
  const auto [expired, once_committed, after] = PlanExpiry(context, table, options);
  StoredFiles files =
      PODIUM_TRY(FindGarbage(context, table.name(), after, GracePeriodFor(options), once_committed))
          .due;
  // Metadata goes first, so that no one can roll back to a snapshot that has lost rows. A Delta or
  // Hudi view may be behind and cannot be brought up to date, so the rows that it may show stay.
  const auto rows = std::ranges::stable_partition(files, [](const storage::StoredFile& file) {
    return file.location.ends_with(".avro") || file.location.ends_with(".metadata.json");
  });
  if (table.metadata().properties.contains(lake::kPublishProperty))
    files.erase(rows.begin(), rows.end());
  PODIUM_TRY(RemoveFiles(context.lake, files));
  return files;
}

Result<void> VacuumTable(const step::Context& context, const VacuumOptions& options,
                         Vacuumed& result) {
  lake::Lake& lake = context.lake;
  if (result.name.role() == TableRole::kBronze) {
    const Result<int64_t> rows =
        (options.apply ? DropOldRecords : CountOldRows)(context, result.name);
    result.rows = rows.value_or(0);
    if (!rows) result.error = rows.error();
  }
  const lake::TablePtr table = PODIUM_TRY(lake.Get(result.name));
  auto [expired, once_committed, after] = PlanExpiry(context, *table, options);
  if (options.apply) {
    Revision revision(lake, table, "vacuum");
    revision.Expire(expired);
    PODIUM_TRY(revision.Commit());
    after = PODIUM_TRY(lake.Get(result.name))->stored();
  }
  result.snapshots = std::ranges::count_if(
      expired, [&](int64_t id) { return id != table->metadata().current_snapshot_id; });
  Garbage garbage =
      PODIUM_TRY(FindGarbage(context, result.name, after, GracePeriodFor(options), once_committed));
  if (options.apply) PODIUM_TRY(Collect(context, result.name, garbage));
  result.files = std::move(garbage.due);
  result.files_waiting = garbage.waiting;
  return {};
}

Result<void> VacuumDroppedTables(lake::Lake& lake, const VacuumOptions& options,
                                 std::vector<Vacuumed>& results) {
  const Micros cutoff = WallClock() - std::max(options.retain, GracePeriodFor(options).for_writers);
  auto dropped = PODIUM_TRY(FilesOfDroppedTables(lake));
  const bool is_read = options.apply && lake::OldestReader(lake.address().local_folder, cutoff);
  for (auto& [name, files] : dropped) {
    Vacuumed& result = results.emplace_back(name);
    if (options.apply) lake::RemoveRowCache(lake.address().index_folder, name);
    if (is_read || std::ranges::max(files, {}, &storage::StoredFile::modified).modified > cutoff) {
      result.files_waiting = std::ssize(files);
      continue;
    }
    if (options.apply) PODIUM_TRY(RemoveFiles(lake, files));
    result.files = std::move(files);
  }
  return {};
}

Result<void> RemoveHiddenValues(lake::Lake& lake, const lake::TablePtr& table) {
  const lake::Contents* contents = PODIUM_TRY(table->contents());
  // An equality delete holds values, and leaves only with the last file that it may apply to.
  const bool has_values =
      std::ranges::contains(contents->delete_files, iceberg::DataFile::Content::kEqualityDeletes,
                            &iceberg::DataFile::content);
  // Columns change without a rewrite, so any file may still have the old names and values.
  const bool had_other_columns = table->metadata().schemas.size() > 1;
  lake::Slices files = contents->live;
  std::erase_if(files, [&](const lake::Slice& slice) {
    return slice.IsWholeFile() && !has_values && !had_other_columns;
  });
  Revision revision(lake, table, "forget");
  PODIUM_TRY(revision.Copy(files));
  return revision.Commit();
}

Result<void> ExpireEverySnapshot(lake::Lake& lake, const lake::TableName& name) {
  // A manifest keeps the bounds of the files that its commit removed, so this one removes none.
  const lake::TablePtr table = PODIUM_TRY(lake.Get(name));
  Revision revision(lake, table, "forget");
  std::set<int64_t> all;
  for (const iceberg::Snapshot& snapshot : table->metadata().snapshots) all.insert(snapshot.id);
  revision.Expire(all);
  revision.DropOldSchemas();
  revision.MergeManifests();
  revision.SetProperty(iceberg::kKeptAlsoProperty, "");
  return revision.Commit();
}

/// `unused` may hold files that another machine is about to commit. After two more snapshots, no
/// history leads back to the one that it started from, so its commit fails and is made again.
Result<void> FenceOffOtherMachines(lake::Lake& lake, const lake::TableName& name,
                                   StoredFiles& unused) {
  PODIUM_TRY(ExpireEverySnapshot(lake, name));
  PODIUM_TRY(ExpireEverySnapshot(lake, name));
  const FileNames needed =
      PODIUM_TRY(ReachableFiles(lake.store(), PODIUM_TRY(lake.Get(name))->stored()));
  std::erase_if(unused, [&](const storage::StoredFile& file) {
    return needed.contains(FileNameOf(file.location));
  });
  return {};
}

}  // namespace

Result<std::vector<Vacuumed>> Vacuum(const step::Context& context, const VacuumOptions& options) {
  const auto [tables, unreadable] = TakeInventory(context.lake);
  std::vector<Vacuumed> results;
  for (const lake::TablePtr& table : tables) {
    if (table->metadata().CurrentSnapshot() == nullptr) continue;
    Vacuumed& result = results.emplace_back(table->name());
    if (const Result<void> done = VacuumTable(context, options, result); !done) {
      result.error = done.error();
    }
  }
  for (const auto& [name, error] : unreadable) results.push_back({.name = name, .error = error});
  // A folder that seems to have no table could be an unreadable one's.
  if (unreadable.empty()) PODIUM_TRY(VacuumDroppedTables(context.lake, options, results));
  if (options.apply) {
    lake::RecordIndex::RemoveUnused(context.index_folder, context.lake.List());
    models::DropUnusedStates(context);
    lake::PurgeReplacedState(context.index_folder, context.lake.List(), 0);
  }
  return results;
}

std::map<lake::TableName, StoredFiles> MakeRoom(const step::Context& context,
                                                const VacuumOptions& options) {
  std::map<lake::TableName, StoredFiles> removed;
  for (const lake::TablePtr& table : TakeInventory(context.lake).tables) {
    // `Vacuum` meets the same error, and reports it.
    removed[table->name()] = RemoveAheadOfExpiry(context, *table, options).value_or(StoredFiles());
  }
  return removed;
}

Result<void> Purge(lake::Lake& lake, const lake::TableName& name) {
  PODIUM_TRY(formats::Publish(lake, name));
  PODIUM_TRY(RemoveHiddenValues(lake, PODIUM_TRY(lake.Get(name))));
  PODIUM_TRY(ExpireEverySnapshot(lake, name));
  PODIUM_TRY(formats::DropHistory(lake, name));
  StoredFiles unused = PODIUM_TRY(UnusedFiles(lake, PODIUM_TRY(lake.Get(name))->stored()));
  if (lake.address().IsShared()) PODIUM_TRY(FenceOffOtherMachines(lake, name, unused));
  Cache::ClearAll();
  return RemoveFiles(lake, unused);
}

}  // namespace podium::upkeep
