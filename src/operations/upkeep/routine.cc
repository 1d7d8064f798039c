#include "operations/upkeep/routine.h"

#include <algorithm>

#include "base/text.h"
#include "operations/upkeep/compaction_step.h"
#include "operations/upkeep/expiry.h"
#include "operations/upkeep/garbage.h"
#include "operations/upkeep/notes.h"
#include "operations/upkeep/old_records.h"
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

bool IsRoundDue(const step::Context& context) {
  Micros last = 0;
  ReadNote(context, kLastRoundNote) >> last;
  return std::abs(WallClock() - last) >= kRoundInterval;
}

std::string Warning(const std::string& task, const Error& error) {
  return Format("{}: {}{}{}", task, error.message, error.hint.empty() ? "" : "; ", error.hint);
}

class Routine {
 public:
  Routine(const step::Context& context, Micros run_start, bool is_round, Micros snapshot_age,
          std::vector<lake::TablePtr> tables)
      : context_(context),
        start_ms_(run_start / 1000),
        is_round_(is_round),
        snapshot_age_(snapshot_age),
        tables_(std::move(tables)) {}

  [[nodiscard]] bool has_work_left() const { return budget_.ran_out || has_garbage_left_; }

  Result<void> Tend(const lake::Table& seen) {
    const lake::TableName& name = seen.name();
    const int64_t commits = std::ranges::count_if(
        seen.metadata().snapshots,
        [&](const iceberg::Snapshot& snapshot) { return snapshot.timestamp_ms >= start_ms_; });
    if (name.role() == TableRole::kBronze && (is_round_ || commits > 0)) {
      PODIUM_TRY(DropOldRecords(context_, name));
    }
    // The next run repairs a table that another engine has changed.
    if ((commits == 0 && !is_round_) || !seen.progress()) return {};

    PODIUM_TRY(Compact(PODIUM_TRY(context_.lake.Get(name))));
    PODIUM_TRY(Expire(PODIUM_TRY(context_.lake.Get(name))));
    const lake::TablePtr table = PODIUM_TRY(context_.lake.Get(name));
    const int64_t before = seen.metadata().last_sequence_number - commits;
    const bool is_cleaning_due =
        table->metadata().last_sequence_number / kCommitsPerCleaning > before / kCommitsPerCleaning;
    return is_round_ || is_cleaning_due ? Clean(*table) : Result<void>();
  }

 private:
  Result<void> Compact(const lake::TablePtr& table) {
    int64_t spared = 0;
    for (const iceberg::Snapshot* snapshot : SnapshotsInUse(context_.project, tables_, *table)) {
      spared = std::max(spared, snapshot->sequence_number);
    }
    return CompactStep(context_, table, spared, budget_);
  }

  Result<void> Expire(const lake::TablePtr& table) {
    const iceberg::TableMetadata& metadata = table->metadata();
    const auto in_use = SnapshotsInUse(context_.project, tables_, *table);
    iceberg::Properties wanted = {{iceberg::kKeptAlsoProperty, SnapshotsToPin(*table, in_use)}};
    const std::string limit(iceberg::kKeptSnapshotsProperty);
    const bool is_log =
        table->name().role() == TableRole::kLedger || table->name().role() == TableRole::kMeta;
    if (is_log && metadata.snapshots.size() > 16 && !metadata.properties.contains(limit)) {
      wanted[limit] = wanted["write.metadata.previous-versions-max"] = kSnapshotsOfLogs;
    }
    std::erase_if(wanted, [&](const auto& property) {
      return lake::ValueOf(metadata.properties, property.first) == property.second;
    });
    const bool has_overdue = is_round_ && HasOverdueSnapshots(*table, snapshot_age_, in_use);
    if (wanted.empty() && !has_overdue) return {};

    Revision revision(context_.lake, table, "upkeep");
    for (const auto& [name, value] : wanted) revision.SetProperty(name, value);
    if (has_overdue) revision.Expire(ExpiredSnapshots(*table, snapshot_age_, in_use));
    return revision.Commit();
  }

  /// Expiring takes a commit of its own, so it waits for a day's worth, and for one that has
  /// other files than the current snapshot.
  static bool HasOverdueSnapshots(const lake::Table& table, Micros age,
                                  const std::vector<const iceberg::Snapshot*>& in_use) {
    const std::set<int64_t> overdue = ExpiredSnapshots(table, age + kDay, in_use);
    return std::ranges::any_of(table.metadata().snapshots, [&](const iceberg::Snapshot& next) {
      return next.parent_id && overdue.contains(*next.parent_id) &&
             (next.summary.contains("added-files-size") ||
              next.summary.contains("removed-files-size"));
    });
  }

  Result<void> Clean(const lake::Table& table) {
    Garbage garbage = PODIUM_TRY(FindGarbage(context_, table.name(), table.stored(), {}));
    has_garbage_left_ |= garbage.due.size() > kMostFilesRemoved;
    garbage.due.resize(std::min(garbage.due.size(), kMostFilesRemoved));
    return Collect(context_, table.name(), garbage);
  }

  const step::Context& context_;
  int64_t start_ms_;
  bool is_round_;
  Micros snapshot_age_;
  std::vector<lake::TablePtr> tables_;
  Budget budget_{kBytesPerRun};
  bool has_garbage_left_ = false;
};

}  // namespace

std::vector<std::string> RunRoutine(const step::Context& context, Micros run_start) {
  const Result<std::vector<lake::TablePtr>> tables = OwnTables(context.lake);
  if (!tables) return {Warning("upkeep", tables.error())};
  const bool is_round = IsRoundDue(context);
  const Micros now = WallClock();
  const Result<Micros> trusted = is_round ? step::TrustedClock(context, now, kDay) : now;
  if (!trusted) return {Warning("upkeep", trusted.error())};
  Routine routine(context, run_start, is_round, kDefaultSnapshotAge + now - *trusted, *tables);
  std::vector<std::string> warnings;
  for (const lake::TablePtr& table : *tables) {
    const Result<void> tended = routine.Tend(*table);
    // Whoever got in first has left the table sound, and a later run tries again.
    if (!tended && tended.error().code != Code::kConflict) {
      warnings.push_back(Warning("upkeep of " + table->name().ToString(), tended.error()));
    }
  }
  if (routine.has_work_left() || !warnings.empty()) {
    WriteNote(context, kLastRoundNote, "");
  } else if (is_round) {
    WriteNote(context, kLastRoundNote, Format("{}\n", WallClock()));
  }
  return warnings;
}

}  // namespace podium::upkeep
