#include "operations/upkeep/optimize.h"

#include <algorithm>
#include <map>

#include "operations/upkeep/ordering.h"
#include "stages/silver/refresh.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/iceberg/scan.h"
#include "tables/state/record_index.h"

namespace podium::upkeep {
namespace {

using lake::Slice;
using lake::Slices;

int64_t LiveBytes(const Slice& slice) {
  const double share = static_cast<double>(slice.rows.size()) /
                       static_cast<double>(std::max<int64_t>(slice.file->record_count, 1));
  return static_cast<int64_t>(share * static_cast<double>(slice.file->size_bytes));
}

Result<std::vector<iceberg::ManifestFile>> ManifestsOf(const lake::Table& table) {
  const iceberg::Snapshot* snapshot = table.metadata().CurrentSnapshot();
  if (snapshot == nullptr) return std::vector<iceberg::ManifestFile>();
  auto manifests = PODIUM_TRY(iceberg::ReadManifestList(table.services().store, *snapshot));
  std::erase_if(manifests, [](const auto& manifest) { return !manifest.MayHaveLiveFiles(); });
  return manifests;
}

Result<bool> HasManifestsToMerge(const lake::Table& table) {
  const std::vector<iceberg::ManifestFile> manifests = PODIUM_TRY(ManifestsOf(table));
  std::set<std::pair<bool, std::optional<int>>> kinds;
  return std::ranges::any_of(manifests, [&](const iceberg::ManifestFile& manifest) {
    return manifest.length < iceberg::kSmallManifestBytes &&
           !kinds.emplace(manifest.holds_deletes, manifest.spec_id).second;
  });
}

/// Moves the rows that were written under an earlier `partition` to the declared one.
Result<void> Repartition(const step::Context& context, const lake::TablePtr& table) {
  const project::TableSettings* settings = context.project.FindSettings(table->name());
  if (settings == nullptr || !settings->partition) return {};
  Slices earlier = PODIUM_TRY(table->contents())->live;
  const int current = table->metadata().default_spec_id;
  int64_t since = INT64_MAX;
  for (const Slice& slice : earlier) {
    if (slice.file->spec_id == current) since = std::min(since, slice.file->sequence_number);
  }
  // A later file with no partition holds stray values, and would only be written again.
  std::erase_if(earlier, [&](const Slice& slice) {
    return slice.file->spec_id == current ||
           (slice.file->partition.empty() && slice.file->sequence_number >= since);
  });
  if (earlier.empty()) return {};
  Revision revision(context.lake, table, "optimize");
  PODIUM_TRY(revision.Write(PODIUM_TRY(revision.Scan(earlier)).SelectAll(), nullptr));
  revision.Retire(earlier);
  return revision.Commit();
}

/// Files of different commits overlap, even if each is in order.
Result<void> SortPartition(Revision& revision, const Ordering& ordering, const Slices& partition,
                           int64_t target) {
  const auto is_settled = [&](const Slice& slice) {
    return slice.IsWholeFile() && ordering.IsFollowedBy(*slice.file) &&
           slice.file->sequence_number == partition.front().file->sequence_number;
  };
  if (std::ranges::all_of(partition, is_settled)) return {};
  int64_t bytes = 0;
  for (const Slice& slice : partition) bytes += LiveBytes(slice);
  revision.Retire(partition);
  return ordering.Write(revision, partition, std::max<int64_t>(bytes / target, 1));
}

Result<void> SplitFile(Revision& revision, const Slice& slice, int64_t target) {
  const int64_t rows = slice.file->record_count;
  const int64_t parts = std::min(LiveBytes(slice) / target, rows);
  const auto before = [&](int64_t part) {
    return lake::RowSet::All(static_cast<uint32_t>(rows * part / parts));
  };
  Slices pieces(parts, slice);
  for (int64_t part = 0; part < parts; ++part) {
    pieces[part].rows &= before(part + 1) - before(part);
  }
  return revision.Copy(pieces);
}

/// For a table with no order: brings its files to between one and two times the `target` size.
Result<void> PackPartition(Revision& revision, const Ordering& ordering, const Slices& partition,
                           int64_t target) {
  Slices bin;
  int64_t bytes = 0;
  const auto flush = [&]() -> Result<void> {
    bytes = 0;
    const Slices files = std::exchange(bin, {});
    if (files.empty() || (files.size() == 1 && files[0].IsWholeFile())) return {};
    revision.Retire(files);
    return ordering.Write(revision, files, 1);
  };
  for (const Slice& slice : partition) {
    if (LiveBytes(slice) > 2 * target && slice.rows.size() > 1) {
      PODIUM_TRY(SplitFile(revision, slice, target));
    } else if (IsSmall(*slice.file, target) || !slice.IsWholeFile()) {
      if (bytes + LiveBytes(slice) > 2 * target) PODIUM_TRY(flush());
      bin.push_back(slice);
      bytes += LiveBytes(slice);
      if (bytes >= target) PODIUM_TRY(flush());
    }
  }
  return flush();
}

Result<void> PackAll(const step::Context& context, const lake::TablePtr& table) {
  const lake::Contents* contents = PODIUM_TRY(table->contents());
  std::map<std::string, Slices> partitions;
  for (const Slice& slice : contents->live) partitions[PartitionOf(*slice.file)].push_back(slice);

  Revision revision(context.lake, table, "optimize");
  const Ordering ordering(context.project, *table);
  const int64_t target = lake::TargetFileSize(table->metadata());
  for (double packed = 0; const auto& [key, files] : partitions) {
    const double done = packed++ / static_cast<double>(partitions.size());
    context.meter.Phase(done, done);
    PODIUM_TRY(
        (ordering.empty() ? PackPartition : SortPartition)(revision, ordering, files, target));
  }
  PODIUM_TRY(ordering.Record(revision));
  for (const iceberg::DataFile& file : contents->delete_files) revision.FoldDeletes(file);
  if (!revision.change().removed.empty() || PODIUM_TRY(HasManifestsToMerge(*table))) {
    revision.MergeManifests();
  }
  return revision.Commit();
}

}  // namespace

Result<FileCounts> CountFiles(const lake::Table& table) {
  const iceberg::ScanPlan plan = PODIUM_TRY(iceberg::PlanScan(
      table.services().store, table.metadata(), table.metadata().CurrentSnapshot()));
  FileCounts counts{.data_files = std::ssize(plan.tasks),
                    .delete_files = std::ssize(plan.delete_files),
                    .manifests = std::ssize(PODIUM_TRY(ManifestsOf(table)))};
  for (const iceberg::ScanTask& task : plan.tasks) counts.bytes += task.file->size_bytes;
  for (const iceberg::DataFile& file : plan.delete_files) counts.bytes += file.size_bytes;
  return counts;
}

bool IsSmall(const iceberg::DataFile& file, int64_t target_size) {
  return file.size_bytes < target_size / 4 * 3;
}

Result<void> Optimize(const step::Context& context, const lake::TableName& name) {
  lake::Lake& lake = context.lake;
  PODIUM_TRY(Repartition(context, PODIUM_TRY(lake.Get(name))));
  PODIUM_TRY(PackAll(context, PODIUM_TRY(lake.Get(name))));

  // An index that is built anew has the fewest runs, and nothing of files that have gone.
  lake::RecordIndex::Forget(context.index_folder, name);
  const project::SilverSpec* spec = context.project.FindSilver(name);
  if (spec == nullptr) return {};
  const step::Work work = silver::PlanRefresh(context, *spec).value_or({step::Action::kRebuild});
  return work.action == step::Action::kNone ? silver::UpdateIndexes(context, *spec)
                                            : Result<void>();
}

}  // namespace podium::upkeep
