#include <algorithm>
#include <map>

#include "operations/upkeep/optimize.h"
#include "operations/upkeep/ordering.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/iceberg/scan.h"

namespace podium::upkeep {
namespace {

using iceberg::DataFile;
using Files = std::vector<const DataFile*>;

constexpr size_t kFilesPerMerge = 8;
constexpr size_t kMostFilesPerMerge = 1000;
constexpr size_t kMostFilesSpared = 4 * kFilesPerMerge;

/// Writing a file of this size takes little longer than opening it.
constexpr int64_t kTinyBytes = 1 << 20;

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

/// The most files from the small end such that none is larger than those before it together.
Files LowestTier(Files files, int64_t target) {
  std::erase_if(files, [&](const DataFile* file) {
    return !IsSmall(*file, target) || file->record_count >= kRowsLeftToOptimize;
  });
  std::ranges::sort(files, {}, &DataFile::size_bytes);
  size_t count = 0;
  int64_t bytes = 0;
  int64_t taken = 0;
  for (size_t i = 0; i < std::min(files.size(), kMostFilesPerMerge) && bytes < target; ++i) {
    if (files[i]->size_bytes <= std::max(bytes, kTinyBytes)) {
      count = i + 1;
      taken = bytes + files[i]->size_bytes;
    }
    bytes += files[i]->size_bytes;
  }
  files.resize(count >= kFilesPerMerge || taken >= target ? count : 0);
  return files;
}

class Step {
 public:
  Step(const step::Context& context, const lake::TablePtr& table, int64_t spared, Budget& budget)
      : context_(context),
        table_(table),
        ordering_(context.project, *table),
        target_(lake::TargetFileSize(table->metadata())),
        spared_(spared),
        budget_(budget) {}

  /// From the snapshot's totals alone.
  [[nodiscard]] bool MayBeDue() const {
    const iceberg::Snapshot* snapshot = table_->metadata().CurrentSnapshot();
    if (snapshot == nullptr) return false;
    const std::optional<iceberg::FileTotals> totals = iceberg::RecordedTotals(*snapshot);
    return !totals || std::cmp_greater_equal(totals->data_files, kFilesPerMerge) ||
           totals->position_deletes >= kFewestDeletesToFold || totals->bytes >= target_ ||
           (!ordering_.empty() && totals->bytes >= kTinyBytes);
  }

  Result<void> Run() {
    const iceberg::ScanPlan plan = PODIUM_TRY(iceberg::PlanScan(
        table_->services().store, table_->metadata(), table_->metadata().CurrentSnapshot()));
    std::map<std::string, Partition> partitions;
    for (const iceberg::ScanTask& task : plan.tasks) {
      Partition& partition = partitions[PartitionOf(task.file)];
      partition.files.push_back(&task.file);
      partition.rows += task.file.record_count;
    }
    for (const DataFile& file : plan.delete_files) {
      const auto partition = partitions.find(PartitionOf(file));
      if (partition != partitions.end()) partition->second.deleted += file.record_count;
    }
    for (const auto& [key, partition] : partitions) PODIUM_TRY(Compact(partition));
    if (!revision_) return {};
    PODIUM_TRY(ordering_.Record(*revision_));
    return revision_->Commit();
  }

 private:
  /// The first time, this reads the table's deletes.
  Result<const lake::Slice*> SliceOf(const DataFile& file) {
    if (slices_.empty()) {
      const lake::Contents* contents = PODIUM_TRY(table_->contents());
      for (const lake::Slice& slice : contents->live) slices_[slice.file->path] = &slice;
    }
    return slices_.at(file.path);
  }

  Result<Files> Choose(const Partition& partition) {
    Files eligible = partition.files;
    const auto is_spared = [&](const DataFile* file) { return file->sequence_number <= spared_; };
    const auto small_spared = std::ranges::count_if(
        eligible, [&](const DataFile* file) { return is_spared(file) && IsSmall(*file, target_); });
    if (std::cmp_less(small_spared, kMostFilesSpared)) std::erase_if(eligible, is_spared);

    Files chosen = LowestTier(eligible, target_);
    for (const DataFile* file : eligible) {
      bool is_due = !ordering_.IsFollowedBy(*file) && file->size_bytes >= kTinyBytes;
      if (!is_due && partition.HasManyDeletes()) {
        is_due = PODIUM_TRY(SliceOf(*file))->rows.size() * 10 <= file->record_count * 9;
      }
      // A larger file is more than a step; `optimize` takes it.
      if (is_due && file->size_bytes <= 4 * target_ && !std::ranges::contains(chosen, file)) {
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
      if (group.empty() && budget_.bytes <= 0) {
        budget_.ran_out = true;
        break;
      }
      group.push_back(*PODIUM_TRY(SliceOf(*file)));
      bytes += file->size_bytes;
      // Rows are ordered well only together with many others.
      const bool is_full =
          bytes >= (ordering_.empty() ? target_ : std::max(target_, budget_.bytes));
      if (!is_full && file != chosen.back()) continue;
      if (!revision_) revision_.emplace(context_.lake, table_, "compaction");
      PODIUM_TRY(ordering_.Write(*revision_, group, std::max<int64_t>(bytes / target_, 1)));
      revision_->Retire(std::exchange(group, {}));
      budget_.bytes -= std::max(std::exchange(bytes, 0), kTinyBytes);
    }
    return {};
  }

  const step::Context& context_;
  const lake::TablePtr& table_;
  Ordering ordering_;
  int64_t target_;
  int64_t spared_;
  Budget& budget_;
  std::map<std::string_view, const lake::Slice*> slices_;
  std::optional<Revision> revision_;
};

}  // namespace

Result<void> CompactStep(const step::Context& context, const lake::TablePtr& table,
                         int64_t spared_sequence_number, Budget& budget) {
  Step step(context, table, spared_sequence_number, budget);
  return step.MayBeDue() ? step.Run() : Result<void>();
}

}  // namespace podium::upkeep
