#include "operations/upkeep/routine.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <set>

#include "base/text.h"
#include "operations/upkeep/expiry.h"
#include "operations/upkeep/garbage.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/vacuum.h"
#include "stages/models/model.h"
#include "stages/step/retention.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/iceberg/commit/history.h"
#include "tables/state/record_index.h"
#include "tables/state/state_upkeep.h"

namespace podium::upkeep {
namespace {

constexpr int64_t kBytesPerRun = int64_t{256} << 20;
constexpr Micros kRoundInterval = kHour;

/// A table that commits often has its unused metadata looked for after this many commits.
constexpr int64_t kCommitsPerMetadataCleaning = 8;
constexpr size_t kMostFilesRemoved = 10'000;

/// No one travels in time in a ledger or a log, and each snapshot slows every commit.
constexpr const char* kSnapshotsOfLogs = "10";

/// When all tables were last looked at, and then the tables whose upkeep is unfinished.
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

/// Between rounds, all of a table's unused files are looked for after this many of its commits.
/// That lists its folder, so each commit is to pay for only a few dozen files.
int64_t CommitsPerCleaning(const iceberg::TableMetadata& table) {
  constexpr uint64_t kFilesPerCommit = 32;
  // The files of an hour's commits are waiting for readers.
  const uint64_t least = iceberg::CommitsOften(table) ? 256 : 32;
  const iceberg::Snapshot* current = table.CurrentSnapshot();
  const auto totals = current != nullptr ? iceberg::RecordedTotals(*current) : std::nullopt;
  const uint64_t files = totals ? totals->data_files + totals->delete_files : 0;
  return static_cast<int64_t>(std::bit_ceil(std::max(least, files / kFilesPerCommit)));
}

/// The upkeep of one run. A round looks at all tables, and not only at those that the run changed.
class Routine {
 public:
  Routine(const step::Context& context, Micros run_start)
      : context_(context), start_ms_(run_start / 1000) {}

  std::vector<std::string> Run() {
    Micros last_round = 0;
    std::istringstream note = ReadNote(context_, kLastRoundNote);
    note >> last_round;
    const std::set<std::string> unfinished(std::istream_iterator<std::string>(note), {});
    const Micros now = WallClock();
    const bool is_round = std::abs(now - last_round) >= kRoundInterval;
    if (is_round || !unfinished.empty()) {
      const auto set_age = [&](Micros trusted) {
        snapshot_age_ = kDefaultSnapshotAge + now - trusted;
      };
      Note("upkeep", step::TrustedClock(context_, now, kDay).transform(set_age));
    }
    if (is_round && snapshot_age_) last_round = now;
    if (is_round) {
      lake::RecordIndex::RemoveUnused(context_.index_folder, context_.lake.List());
      models::DropUnusedStates(context_);
      lake::PurgeReplacedState(context_.index_folder, context_.lake.List(), kDay);
    }

    std::string left;
    for (const lake::TablePtr& table : inventory_.tables) {
      const std::string name = table->name().ToString();
      if (!Maintain(*table, is_round || unfinished.contains(name))) left += name + "\n";
    }
    if (is_round || !unfinished.empty() || !left.empty()) {
      WriteNote(context_, kLastRoundNote, Format("{}\n{}", last_round, left));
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

  /// False if work is left for the next run.
  bool Maintain(const lake::Table& seen, bool is_thorough) {
    const int64_t commits = std::ranges::count_if(
        seen.metadata().snapshots,
        [&](const iceberg::Snapshot& snapshot) { return snapshot.timestamp_ms >= start_ms_; });
    if (commits == 0 && !is_thorough) return true;
    const size_t warnings = warnings_.size();
    budget_.ran_out = has_garbage_left_ = false;
    const std::string task = "upkeep of " + seen.name().ToString();
    if (seen.name().role() == TableRole::kBronze) {
      Note(task, DropOldRecords(context_, seen.name()).transform([](int64_t) {}));
    }
    const int64_t before = seen.metadata().last_sequence_number - commits;
    // The next run repairs a table that another engine has changed.
    if (seen.progress()) Note(task, CompactAndClean(seen.name(), before, is_thorough));
    return !budget_.ran_out && !has_garbage_left_ && warnings_.size() == warnings;
  }

  /// `before` is the table's sequence number before the run.
  Result<void> CompactAndClean(const lake::TableName& name, int64_t before, bool is_thorough) {
    lake::TablePtr table = PODIUM_TRY(context_.lake.Get(name));
    int64_t spared = 0;
    for (const iceberg::Snapshot* snapshot : followers_.SnapshotsInUse(*table)) {
      spared = std::max(spared, snapshot->sequence_number);
    }
    PODIUM_TRY(CompactStep(context_, table, spared, budget_));
    PODIUM_TRY(Expire(PODIUM_TRY(context_.lake.Get(name))));

    table = PODIUM_TRY(context_.lake.Get(name));
    const int64_t after = table->metadata().last_sequence_number;
    const auto has_passed = [&](int64_t commits) { return after / commits != before / commits; };
    FileScope scope = FileScope::kAll;
    if (!is_thorough && !has_passed(CommitsPerCleaning(table->metadata()))) {
      if (!has_passed(kCommitsPerMetadataCleaning) || !iceberg::CommitsOften(table->metadata())) {
        return {};
      }
      scope = FileScope::kMetadata;
    }
    Garbage garbage = PODIUM_TRY(FindGarbage(context_, name, table->stored(), {}, {}, scope));
    has_garbage_left_ = garbage.due.size() > kMostFilesRemoved;
    garbage.due.resize(std::min(garbage.due.size(), kMostFilesRemoved));
    return Collect(context_, name, garbage);
  }

  Result<void> Expire(const lake::TablePtr& table) {
    const iceberg::TableMetadata& metadata = table->metadata();
    const auto in_use = followers_.SnapshotsInUse(*table);
    iceberg::Properties wanted = {{iceberg::kKeptAlsoProperty, SnapshotsToPin(*table, in_use)}};
    if (HasUnreadableReader(context_.project, inventory_, table->name())) wanted.clear();
    const std::string limit(iceberg::kKeptSnapshotsProperty);
    const bool is_log =
        table->name().role() == TableRole::kLedger || table->name().role() == TableRole::kMeta;
    if (is_log && metadata.snapshots.size() > 16 && !metadata.properties.contains(limit)) {
      wanted[limit] = kSnapshotsOfLogs;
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
  Followers followers_{context_.project, inventory_.tables};
  std::optional<Micros> snapshot_age_;  ///< Only for thorough work, and if the clock is trusted.
  Budget budget_{kBytesPerRun};
  bool has_garbage_left_ = false;  ///< In the table at hand.
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> RunRoutine(const step::Context& context, Micros run_start) {
  return Routine(context, run_start).Run();
}

}  // namespace podium::upkeep
