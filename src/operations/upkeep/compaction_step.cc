#include <algorithm>
#include <map>

#include "io/sql/repeats.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/ordering.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/iceberg/commit/history.h"
#include "tables/iceberg/scan.h"

namespace podium::upkeep {
namespace {

using iceberg::DataFile;
using Files = std::vector<const DataFile*>;

constexpr size_t kFilesPerMerge = 8;
constexpr size_t kMostFilesPerMerge = 1000;

/// Under a server's stream of commits. Each merge leaves its inputs behind for an hour, and the
/// server holds small files in memory.
constexpr size_t kFilesPerMergeInStream = 24;

constexpr size_t kMostFilesSpared = 4 * kFilesPerMerge;

/// Writing a file of this size takes little longer than opening it.
constexpr int64_t kTinyBytes = 1 << 20;

/// A file of this size is mostly its footer, and takes no more than two blocks of a disk.
constexpr int64_t kNextToEmptyBytes = 8 << 10;

/// A tiny file joins smaller ones that have this share of its rows. So a table has only a few, and
/// yet a trickle of rows does not have them written again and again.
constexpr int64_t kTinyTierRatio = 4;

/// Merging files of this many rows would hold up a run for seconds, and spare readers little.
constexpr int64_t kRowsLeftToOptimize = 1'000'000;

/// A partition's deletes are folded in when they are this many, and a fifth of its rows.
constexpr int64_t kFewestDeletesToFold = 1000;

struct Partition {
  Files files;
  int64_t rows = 0;
  int64_t deleted = 0;  ///< At most: a delete file may name data files that have gone.

  [[nodiscard]] bool HasManyDeletes() const {
    return deleted >= kFewestDeletesToFold && deleted * 5 >= rows;
  }
};

/// The most files from the small end such that none outweighs those before it together.
Files LowestTier(Files files, int64_t target, size_t least) {
  std::erase_if(files, [&](const DataFile* file) {
    return !IsSmall(*file, target) || file->record_count >= kRowsLeftToOptimize;
  });
  std::ranges::sort(files, {}, &DataFile::size_bytes);
  size_t count = 0;
  int64_t bytes = 0;
  int64_t rows = 0;
  int64_t taken = 0;
  for (size_t i = 0; i < std::min(files.size(), kMostFilesPerMerge) && bytes < target; ++i) {
    const DataFile& file = *files[i];
    if (file.size_bytes <= std::max(bytes, kNextToEmptyBytes) ||
        (file.size_bytes <= kTinyBytes && file.record_count <= kTinyTierRatio * rows)) {
      count = i + 1;
      taken = bytes + file.size_bytes;
    }
    bytes += file.size_bytes;
    rows += file.record_count;
  }
  files.resize(count >= least || taken >= target ? count : 0);
  return files;
}

/// The step for one table.
struct Step {
  const step::Context& context;
  const lake::TablePtr& table;
  int64_t spared;
  Budget& budget;
  Ordering ordering{context.project, *table};
  int64_t target = lake::TargetFileSize(table->metadata());
  size_t files_per_merge =
      sql::IsRepeating(context.engine()) && iceberg::CommitsOften(table->metadata())
          ? kFilesPerMergeInStream
          : kFilesPerMerge;
  std::map<std::string_view, const lake::Slice*> slices;
  std::optional<Revision> revision;

  /// From the snapshot's totals alone.
  [[nodiscard]] bool MayBeDue() const {
    const iceberg::Snapshot* snapshot = table->metadata().CurrentSnapshot();
    if (snapshot == nullptr) return false;
    const std::optional<iceberg::FileTotals> totals = iceberg::RecordedTotals(*snapshot);
    return !totals || std::cmp_greater_equal(totals->data_files, files_per_merge) ||
           totals->position_deletes >= kFewestDeletesToFold || totals->bytes >= target ||
           (!ordering.empty() && totals->bytes >= kTinyBytes);
  }

  Result<void> Run() {
    const iceberg::ScanPlan plan = PODIUM_TRY(iceberg::PlanScan(
        table->services().store, table->metadata(), table->metadata().CurrentSnapshot()));
    std::map<std::string, Partition> partitions;
    for (const iceberg::ScanTask& task : plan.tasks) {
      Partition& partition = partitions[PartitionOf(*task.file)];
      partition.files.push_back(task.file.get());
      partition.rows += task.file->record_count;
    }
    for (const DataFile& file : plan.delete_files) {
      const auto partition = partitions.find(PartitionOf(file));
      if (partition != partitions.end()) partition->second.deleted += file.record_count;
    }
    for (const auto& [key, partition] : partitions) PODIUM_TRY(Compact(partition));
    if (!revision) return {};
    PODIUM_TRY(ordering.Record(*revision));
    return revision->Commit();
  }

  /// The first time, this reads the table's deletes.
  Result<const lake::Slice*> SliceOf(const DataFile& file) {
    if (slices.empty()) {
      const lake::Contents* contents = PODIUM_TRY(table->contents());
      for (const lake::Slice& slice : contents->live) slices[slice.file->path] = &slice;
    }
    return slices.at(file.path);
  }

  Result<Files> Choose(const Partition& partition) {
    Files eligible = partition.files;
    const auto is_spared = [&](const DataFile* file) { return file->sequence_number <= spared; };
    const auto small_spared = std::ranges::count_if(
        eligible, [&](const DataFile* file) { return is_spared(file) && IsSmall(*file, target); });
    if (std::cmp_less(small_spared, kMostFilesSpared)) std::erase_if(eligible, is_spared);

    Files chosen = LowestTier(eligible, target, files_per_merge);
    for (const DataFile* file : eligible) {
      bool is_due = !ordering.IsFollowedBy(*file) && file->size_bytes >= kTinyBytes;
      if (!is_due && partition.HasManyDeletes()) {
        is_due = PODIUM_TRY(SliceOf(*file))->rows.size() * 10 <= file->record_count * 9;
      }
      // A larger file is more than a step; `optimize` takes it.
      if (is_due && file->size_bytes <= 4 * target && !std::ranges::contains(chosen, file)) {
        chosen.push_back(file);
      }
    }
    return chosen;
  }

  Result<void> Compact(const Partition& partition) {
    const Files chosen = PODIUM_TRY(Choose(partition));
    if (chosen.empty()) return {};
    lake::Slices group;
    int64_t bytes = 0;
    for (const DataFile* file : chosen) {
      if (group.empty() && budget.bytes <= 0) {
        budget.ran_out = true;
        break;
      }
      group.push_back(*PODIUM_TRY(SliceOf(*file)));
      bytes += file->size_bytes;
      // Rows are ordered well only together with many others.
      const bool is_full = bytes >= (ordering.empty() ? target : std::max(target, budget.bytes));
      if (!is_full && file != chosen.back()) continue;
      if (!revision) revision.emplace(context.lake, table, "compaction");
      PODIUM_TRY(ordering.Write(*revision, group, std::max<int64_t>(bytes / target, 1)));
      revision->Retire(std::exchange(group, {}));
      budget.bytes -= std::max(std::exchange(bytes, 0), kTinyBytes);
    }
    return {};
  }
};

}  // namespace

Result<void> CompactStep(const step::Context& context, const lake::TablePtr& table,
                         int64_t spared_sequence_number, Budget& budget) {
  Step step{context, table, spared_sequence_number, budget};
  return step.MayBeDue() ? step.Run() : Result<void>();
}

}  // namespace podium::upkeep
