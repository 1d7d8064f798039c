// `ExamineStorage` of health.h.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "operations/reports/health.h"
#include "operations/upkeep/expiry.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/ordering.h"

namespace podium::operations {
namespace {

/// More than the steps that follow each run let a partition gather.
constexpr int64_t kManySmallFiles = 16;
constexpr double kManyDeletes = 0.2;
constexpr double kHighSkew = 10;
constexpr int64_t kManyPartitions = 200;
constexpr int64_t kMegabyte = 1'000'000;

struct PartitionStats {
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t small_files = 0;
  int64_t unordered_bytes = 0;
};

double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

/// Gives the partitions, from that with the fewest rows.
Result<std::vector<PartitionStats>> MeasureFiles(const step::Context& context,
                                                 const lake::Table& table, TableHealth& health) {
  const int64_t target = lake::TargetFileSize(table.metadata());
  std::vector<PartitionStats> partitions;
  const lake::Contents* contents = PODIUM_TRY(table.contents());
  const upkeep::Ordering ordering(context.project, table);
  std::map<std::string, PartitionStats> by_key;
  int64_t stored_rows = 0;
  for (const lake::Slice& slice : contents->live) {
    PartitionStats& partition = by_key[iceberg::PartitionOf(*slice.file)];
    partition.rows += slice.rows.size();
    partition.bytes += slice.file->size_bytes;
    partition.small_files += upkeep::IsSmall(*slice.file, target) ? 1 : 0;
    stored_rows += slice.file->record_count;
    health.live_bytes += slice.file->size_bytes;
    if (!ordering.IsFollowedBy(*slice.file)) partition.unordered_bytes += slice.file->size_bytes;
  }
  for (const auto& file : contents->delete_files) health.live_bytes += file.size_bytes;
  partitions.reserve(by_key.size());
  for (const auto& [key, partition] : by_key) {
    partitions.push_back(partition);
    if (partition.small_files > 1) health.small_files += partition.small_files;
  }
  std::ranges::sort(partitions, {}, &PartitionStats::rows);
  health.rows = lake::CountRows(contents->live);
  health.data_files = std::ssize(contents->live);
  health.delete_files = std::ssize(contents->delete_files);
  health.partitions = std::ssize(partitions);
  health.delete_ratio = Ratio(stored_rows - health.rows, stored_rows);
  return partitions;
}

void JudgeLayout(const std::vector<PartitionStats>& partitions, int64_t target,
                 TableHealth& health) {
  if (partitions.empty()) return;
  const std::string optimize = "podium optimize " + health.name.ToString();
  if (std::ranges::max(partitions, {}, &PartitionStats::small_files).small_files >=
      kManySmallFiles) {
    health.AddIssue("small_files", 15,
                    Counted(health.small_files, "small file") + " could be packed", optimize);
  }
  if (health.delete_ratio >= kManyDeletes) {
    health.AddIssue("deletes", 10,
                    Format("{:.0f}% of its stored rows are deleted", health.delete_ratio * 100),
                    optimize);
  }
  int64_t unordered_bytes = 0;
  for (const PartitionStats& partition : partitions) unordered_bytes += partition.unordered_bytes;
  if (unordered_bytes >= kMegabyte && unordered_bytes * 4 >= health.live_bytes) {
    health.AddIssue("order", 10, HumanBytes(unordered_bytes) + " are not yet in its declared order",
                    optimize);
  }

  const PartitionStats& median = partitions[(partitions.size() - 1) / 2];
  health.skew = std::max(Ratio(partitions.back().rows, median.rows), 1.0);
  if (health.skew >= kHighSkew && partitions.back().bytes > 4 * target) {
    health.AddIssue(
        "skew", 10,
        Format("its largest partition has {:.0f} times the median's rows; add a `bucket` term "
               "to `partition` first",
               health.skew),
        "podium run && " + optimize);
  }
  if (health.partitions >= kManyPartitions && median.bytes < kMegabyte) {
    health.AddIssue("partitions", 15,
                    Format("it has {}, most under 1 MB; make `partition` coarser first",
                           Counted(health.partitions, "partition")),
                    "podium run && " + optimize);
  }
}

Result<void> JudgeSnapshots(const step::Context& context, const lake::Table& table,
                            TableHealth& health) {
  lake::Lake& lake = context.lake;
  const auto files = PODIUM_TRY(lake.store().List(lake.Resolve(table.metadata().location)));
  for (const storage::StoredFile& file : files) health.stored_bytes += file.size;
  health.monthly_cost = static_cast<double>(health.stored_bytes) / 1e9 *
                        context.project.settings.storage_price_per_gb_month;
  health.snapshots = std::ssize(table.metadata().snapshots);
  const int64_t overdue =
      std::ssize(upkeep::ExpiredSnapshots(table, 2 * upkeep::kDefaultSnapshotAge, {}));
  const int64_t extra = health.stored_bytes - health.live_bytes;
  if (overdue > 2) {
    health.AddIssue("snapshots", 5, Counted(overdue, "snapshot") + " are over two weeks old",
                    "podium vacuum --yes");
  } else if (extra > 4 * health.live_bytes && extra > 1000 * kMegabyte) {
    health.AddIssue("storage", 5,
                    Format("old snapshots and unused files take {}", HumanBytes(extra)),
                    "podium vacuum --retain 1h --yes");
  }
  return {};
}

}  // namespace

Result<void> ExamineStorage(const step::Context& context, const lake::Table& table,
                            TableHealth& health) {
  JudgeLayout(PODIUM_TRY(MeasureFiles(context, table, health)),
              lake::TargetFileSize(table.metadata()), health);
  return JudgeSnapshots(context, table, health);
}

}  // namespace podium::operations
