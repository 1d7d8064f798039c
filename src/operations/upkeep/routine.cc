#include "operations/upkeep/routine.h"

#include <algorithm>

#include "base/text.h"
#include "operations/upkeep/expiry.h"
#include "operations/upkeep/garbage.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/vacuum.h"
#include "stages/step/retention.h"
#include "tables/iceberg/commit/history.h"

namespace podium::upkeep {
namespace {

constexpr int64_t kBytesPerRun = int64_t{256} << 20;
constexpr Micros kRoundInterval = kHour;

/// Between rounds, a busy table's unused files are looked for after this many of its commits.
constexpr int64_t kCommitsPerCleaning = 32;
constexpr size_t kMostFilesRemoved = 10'000;

/// No one travels in time in a ledger or a log, and each snapshot slows every commit.
constexpr const char* kSnapshotsOfLogs = "10";

/// When all tables were last looked at.
constexpr const char* kLastRoundNote = "last-round";

/// Expiring takes a commit of its own, so it waits for a day's worth, and for one that has
/// other files than the current snapshot.
bool HasOverdueSnapshots(const lake::Table& table, Micros age,
                         const std::vector<const iceberg::Snapshot*>& in_use) {
  const std::set<int64_t> overdue = ExpiredSnapshots(table, age + kDay, in_use);
  return std::ranges::any_of(table.metadata().snapshots, [&](const iceberg::Snapshot& next) {
    return next.parent_id && overdue.contains(*next.parent_id) &&
           (next.summary.contains("added-files-size") ||
            next.summary.contains("removed-files-size"));
  });
}

/// The upkeep of one run. A round looks at all tables, and not only at those that the run changed.
class Routine {
 public:
  Routine(const step::Context& context, Micros run_start)
      : context_(context), start_ms_(run_start / 1000) {}

  std::vector<std::string> Run() {
    Micros last_round = 0;
    ReadNote(context_, kLastRoundNote) >> last_round;
    const Micros now = WallClock();
    is_round_ = std::abs(now - last_round) >= kRoundInterval;
    if (is_round_) {
      const auto set_age = [&](Micros trusted) {
        snapshot_age_ = kDefaultSnapshotAge + now - trusted;
      };
      Note("upkeep", step::TrustedClock(context_, now, kDay).transform(set_age));
    }
    for (const lake::TablePtr& table : inventory_.tables) Maintain(*table);

    if (budget_.ran_out || has_garbage_left_ || !warnings_.empty()) {
      WriteNote(context_, kLastRoundNote, "");
    } else if (is_round_) {
      WriteNote(context_, kLastRoundNote, Format("{}\n", WallClock()));
    }
    for (const auto& [name, error] : inventory_.unreadable) Note("upkeep", std::unexpected(error));
    return warnings_;
  }

 private:
  void Note(const std::string& task, const Result<void>& result) {
    // Whoever got in first has left the table sound, and a later run tries again.
    if (result || result.error().code == Code::kConflict) return;
    const auto& [code, message, hint] = result.error();
    warnings_.push_back(Format("{}: {}{}{}", task, message, hint.empty() ? "" : "; ", hint));
  }

  void Maintain(const lake::Table& seen) {
    const int64_t commits = std::ranges::count_if(
        seen.metadata().snapshots,
        [&](const iceberg::Snapshot& snapshot) { return snapshot.timestamp_ms >= start_ms_; });
    if (commits == 0 && !is_round_) return;
    const std::string task = "upkeep of " + seen.name().ToString();
    if (seen.name().role() == TableRole::kBronze) {
      Note(task, DropOldRecords(context_, seen.name()).transform([](int64_t) {}));
    }
    // The next run repairs a table that another engine has changed.
    if (seen.progress())
      Note(task, CompactAndClean(seen.name(), seen.metadata().last_sequence_number - commits));
  }

  /// `before` is the table's sequence number before the run.
  Result<void> CompactAndClean(const lake::TableName& name, int64_t before) {
    lake::TablePtr table = PODIUM_TRY(context_.lake.Get(name));
    int64_t spared = 0;
    for (const iceberg::Snapshot* snapshot :
         SnapshotsInUse(context_.project, inventory_.tables, *table)) {
      spared = std::max(spared, snapshot->sequence_number);
    }
    PODIUM_TRY(CompactStep(context_, table, spared, budget_));
    PODIUM_TRY(Expire(PODIUM_TRY(context_.lake.Get(name))));

    table = PODIUM_TRY(context_.lake.Get(name));
    const int64_t after = table->metadata().last_sequence_number;
    if (!is_round_ && after / kCommitsPerCleaning == before / kCommitsPerCleaning) return {};
    Garbage garbage = PODIUM_TRY(FindGarbage(context_, name, table->stored(), {}));
    has_garbage_left_ |= garbage.due.size() > kMostFilesRemoved;
    garbage.due.resize(std::min(garbage.due.size(), kMostFilesRemoved));
    return Collect(context_, name, garbage);
  }

  Result<void> Expire(const lake::TablePtr& table) {
    const iceberg::TableMetadata& metadata = table->metadata();
    const auto in_use = SnapshotsInUse(context_.project, inventory_.tables, *table);
    iceberg::Properties wanted = {{iceberg::kKeptAlsoProperty, SnapshotsToPin(*table, in_use)}};
    if (HasUnreadableReader(context_.project, inventory_, table->name())) wanted.clear();
    const std::string limit(iceberg::kKeptSnapshotsProperty);
    const bool is_log =
        table->name().role() == TableRole::kLedger || table->name().role() == TableRole::kMeta;
    if (is_log && metadata.snapshots.size() > 16 && !metadata.properties.contains(limit)) {
      wanted[limit] = wanted["write.metadata.previous-versions-max"] = kSnapshotsOfLogs;
    }
    std::erase_if(wanted, [&](const auto& property) {
      return lake::ValueOf(metadata.properties, property.first) == property.second;
    });
    const bool has_overdue = snapshot_age_ && HasOverdueSnapshots(*table, *snapshot_age_, in_use);
    if (wanted.empty() && !has_overdue) return {};

    Revision revision(context_.lake, table, "upkeep");
    for (const auto& [name, value] : wanted) revision.SetProperty(name, value);
    if (has_overdue) revision.Expire(ExpiredSnapshots(*table, *snapshot_age_, in_use));
    return revision.Commit();
  }

  const step::Context& context_;
  int64_t start_ms_;
  Inventory inventory_ = TakeInventory(context_.lake);
  bool is_round_ = false;
  std::optional<Micros> snapshot_age_;  ///< Only in a round, and if the clock can be checked.
  Budget budget_{kBytesPerRun};
  bool has_garbage_left_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> RunRoutine(const step::Context& context, Micros run_start) {
  return Routine(context, run_start).Run();
}

}  // namespace podium::upkeep
