#include <algorithm>
#include <map>

#include "base/text.h"
#include "tables/catalog/rest_client/journal.h"
#include "tables/iceberg/commit/attempt.h"
#include "tables/iceberg/commit/rebase.h"
#include "tables/iceberg/scan.h"

namespace podium::catalog {
namespace {

using iceberg::DataFile;
using iceberg::TableChange;
using iceberg::TableMetadata;
using iceberg::TableVersion;

/// Data and delete files, by path and offset: deletion vectors may share a path.
using Files = std::map<std::pair<std::string, int64_t>, DataFile>;

Result<Files> LiveFiles(storage::ObjectStore& store, const TableMetadata& table) {
  const iceberg::ScanPlan plan =
      PODIUM_TRY(iceberg::PlanScan(store, table, table.CurrentSnapshot()));
  Files files;
  const auto add = [&](DataFile file) {
    file.first_row_id.reset();  // The commit that adds a file numbers its rows.
    files[{file.path, file.content_offset.value_or(0)}] = file;
  };
  for (const iceberg::ScanTask& task : plan.tasks) add(*task.file);
  std::ranges::for_each(plan.delete_files, add);
  return files;
}

std::vector<DataFile> Except(const Files& files, const Files& others) {
  std::vector<DataFile> rest;
  for (const auto& [key, file] : files) {
    if (!others.contains(key)) rest.push_back(file);
  }
  return rest;
}

bool OnlyAppends(const Files& before, const Files& after) {
  return Except(before, after).empty() &&
         std::ranges::all_of(Except(after, before), [](const DataFile& file) {
           return file.content == DataFile::Content::kData;
         });
}

bool HasSameRows(const TableMetadata& base, const TableMetadata& later) {
  if (later.current_schema_id != base.current_schema_id) return false;
  const auto since = iceberg::SnapshotsSince(base, later);
  return since && std::ranges::all_of(*since, iceberg::IsReplace);
}

void SetDifference(const Files& before, const Files& after, TableChange& change) {
  change.added = Except(after, before);
  for (const DataFile& file : change.added) {
    if (file.IsDeletionVector()) change.delete_targets.push_back(*file.referenced_data_file);
  }
  for (const DataFile& file : Except(before, after)) {
    if (!file.IsDeletionVector()) change.removed.push_back(file.path);
  }
}

std::unexpected<Error> CannotMerge(const iceberg::Swap& swap, const TableMetadata& base) {
  return Fail(
      Code::kConflict,
      Format("another engine changed {} while Podium's commit to it was unfinished, and the two "
             "cannot be merged",
             swap.name.ToString()),
      Format("with that engine, roll the table back to snapshot {} and undo any change of its "
             "columns; then run, and make the change again",
             base.current_snapshot_id.value_or(0)));
}

}  // namespace

Result<iceberg::Swap> RebaseSwap(const iceberg::Swap& swap, const std::string& current,
                                 storage::ObjectStore& store) {
  const TableVersion base = PODIUM_TRY(iceberg::LoadVersion(store, swap.base.value_or("")));
  const TableVersion ours = PODIUM_TRY(iceberg::LoadVersion(store, swap.next));
  const TableVersion theirs = PODIUM_TRY(iceberg::LoadVersion(store, current));
  Result<TableMetadata> draft = iceberg::Rebase({.name = swap.name,
                                                 .base = base,
                                                 .draft = ours.metadata,
                                                 .isolation = TableChange::Isolation::kSnapshot},
                                                theirs.metadata);
  if (!draft) return CannotMerge(swap, base.metadata);

  const iceberg::Snapshot* snapshot = ours.metadata.CurrentSnapshot();
  PODIUM_CHECK(snapshot != nullptr);
  TableChange change{.name = swap.name,
                     .base = theirs,
                     .draft = *std::move(draft),
                     .rows_unchanged = iceberg::IsReplace(snapshot)};
  const Files before = PODIUM_TRY(LiveFiles(store, base.metadata));
  const Files our_files = PODIUM_TRY(LiveFiles(store, ours.metadata));
  const Files their_files = PODIUM_TRY(LiveFiles(store, theirs.metadata));
  const bool has_same_rows = HasSameRows(base.metadata, theirs.metadata);
  if (OnlyAppends(before, our_files) || OnlyAppends(before, their_files)) {
    SetDifference(before, our_files, change);
  } else if (has_same_rows) {
    // Their compaction moved rows that our deletes name by position.
    change.remove_all = true;
    change.added = Except(our_files, {});
  } else {
    return CannotMerge(swap, base.metadata);
  }
  // The summary vouches for the rows, so it cannot stand over another engine's.
  if (has_same_rows) change.summary = snapshot->summary;
  iceberg::Attempt attempt(store, /*may_redate=*/false);
  const TableVersion next = PODIUM_TRY(attempt.Stage(change, &theirs));
  PODIUM_TRY(attempt.Flush());
  return iceberg::Swap{swap.name, current, next.metadata_location};
}

}  // namespace podium::catalog
