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
};

class Examination {
 public:
  Examination(const step::Context& context, const lake::Table& table, TableHealth& health)
      : context_(context),
        table_(table),
        health_(health),
        target_(lake::TargetFileSize(table.metadata())),
        optimize_("podium optimize " + table.name().ToString()) {}

  Result<void> Run() {
    PODIUM_TRY(MeasureFiles());
    JudgeFiles();
    JudgePartitions();
    return JudgeSnapshots();
  }

 private:
  void Report(std::string kind, int penalty, std::string detail, std::string fix) {
    health_.issues.push_back({std::move(kind), false, std::move(detail), std::move(fix), penalty});
  }

  Result<void> MeasureFiles() {
    const lake::Contents* contents = PODIUM_TRY(table_.contents());
    const upkeep::Ordering ordering(context_.project, table_);
    std::map<std::string, PartitionStats> by_key;
    int64_t stored_rows = 0;
    for (const lake::Slice& slice : contents->live) {
      PartitionStats& partition = by_key[upkeep::PartitionOf(*slice.file)];
      partition.rows += slice.rows.size();
      partition.bytes += slice.file->size_bytes;
      partition.small_files += upkeep::IsSmall(*slice.file, target_) ? 1 : 0;
      stored_rows += slice.file->record_count;
      health_.live_bytes += slice.file->size_bytes;
      if (!ordering.IsFollowedBy(*slice.file)) unordered_bytes_ += slice.file->size_bytes;
    }
    for (const auto& file : contents->delete_files) health_.live_bytes += file.size_bytes;
    for (const auto& [key, partition] : by_key) {
      partitions_.push_back(partition);
      if (partition.small_files > 1) health_.small_files += partition.small_files;
    }
    std::ranges::sort(partitions_, {}, &PartitionStats::rows);
    health_.rows = lake::CountRows(contents->live);
    health_.data_files = std::ssize(contents->live);
    health_.delete_files = std::ssize(contents->delete_files);
    health_.partitions = std::ssize(partitions_);
    health_.delete_ratio = Ratio(stored_rows - health_.rows, stored_rows);
    return {};
  }

  static double Ratio(int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  }

  void JudgeFiles() {
    if (std::ranges::any_of(partitions_, [](const PartitionStats& partition) {
          return partition.small_files >= kManySmallFiles;
        })) {
      Report("small_files", 15, Counted(health_.small_files, "small file") + " could be packed",
             optimize_);
    }
    if (health_.delete_ratio >= kManyDeletes) {
      Report("deletes", 10,
             Format("{:.0f}% of its stored rows are deleted", health_.delete_ratio * 100),
             optimize_);
    }
    if (unordered_bytes_ >= kMegabyte && unordered_bytes_ * 4 >= health_.live_bytes) {
      Report("order", 10, HumanBytes(unordered_bytes_) + " are not yet in its declared order",
             optimize_);
    }
  }

  void JudgePartitions() {
    if (partitions_.empty()) return;
    const PartitionStats& median = partitions_[(partitions_.size() - 1) / 2];
    health_.skew = std::max(Ratio(partitions_.back().rows, median.rows), 1.0);
    if (health_.skew >= kHighSkew && partitions_.back().bytes > 4 * target_) {
      Report("skew", 10,
             Format("its largest partition has {:.0f} times the median's rows; add a `bucket` term "
                    "to `partition` first",
                    health_.skew),
             "podium run && " + optimize_);
    }
    if (health_.partitions >= kManyPartitions && median.bytes < kMegabyte) {
      Report("partitions", 15,
             Format("it has {}, most under 1 MB; make `partition` coarser first",
                    Counted(health_.partitions, "partition")),
             "podium run && " + optimize_);
    }
  }

  Result<void> JudgeSnapshots() {
    lake::Lake& lake = context_.lake;
    const auto files = PODIUM_TRY(lake.store().List(lake.Resolve(table_.metadata().location)));
    for (const storage::StoredFile& file : files) health_.stored_bytes += file.size;
    health_.monthly_cost = static_cast<double>(health_.stored_bytes) / 1e9 *
                           context_.project.settings.storage_price_per_gb_month;
    health_.snapshots = std::ssize(table_.metadata().snapshots);
    const int64_t overdue =
        std::ssize(upkeep::ExpiredSnapshots(table_, 2 * upkeep::kDefaultSnapshotAge, {}));
    const int64_t extra = health_.stored_bytes - health_.live_bytes;
    if (overdue > 2) {
      Report("snapshots", 5, Counted(overdue, "snapshot") + " are over two weeks old",
             "podium vacuum --yes");
    } else if (extra > 4 * health_.live_bytes && extra > 1000 * kMegabyte) {
      Report("storage", 5, Format("old snapshots and unused files take {}", HumanBytes(extra)),
             "podium vacuum --retain 1h --yes");
    }
    return {};
  }

  const step::Context& context_;
  const lake::Table& table_;
  TableHealth& health_;
  int64_t target_;
  std::string optimize_;
  std::vector<PartitionStats> partitions_;  ///< From the fewest rows.
  int64_t unordered_bytes_ = 0;
};

}  // namespace

Result<void> ExamineStorage(const step::Context& context, const lake::Table& table,
                            TableHealth& health) {
  return Examination(context, table, health).Run();
}

}  // namespace podium::operations
