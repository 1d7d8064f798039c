#include "tables/iceberg/commit.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/random.h"
#include "base/text.h"
#include "base/time.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/commit/attempt.h"
#include "tables/iceberg/compression.h"

namespace podium::iceberg {
namespace {

constexpr uint64_t kFirstPauseMicros = 1'000;
constexpr uint64_t kLongestPauseMicros = 200'000;

std::unexpected<Error> CannotCommit(const TableChange& change, Error error) {
  return Within(Format("cannot commit to `{}`", change.name.ToString()), std::move(error));
}

Result<void> CheckChanges(const std::vector<TableChange>& changes) {
  std::set<TableName> names;
  for (const TableChange& change : changes) {
    if (!names.insert(change.name).second) {
      return CannotCommit(change, {Code::kUnsupported, "one commit changes the table twice"});
    }
    if (std::ranges::contains(change.added, DataFile::Content::kEqualityDeletes,
                              &DataFile::content)) {
      return CannotCommit(change,
                          {Code::kUnsupported, "writing equality deletes is not supported"});
    }
  }
  return {};
}

/// A random pause that grows, so that rival writers fall out of step. On slow storage only a pause
/// as long as an attempt `took` does that.
void BackOff(int attempt, Micros took) {
  constexpr Micros kSlowestAttempt = kSecond;
  const uint64_t usual = std::min(kFirstPauseMicros << attempt, kLongestPauseMicros);
  const uint64_t slow = std::clamp<Micros>(took, 0, kSlowestAttempt) * attempt;
  usleep(RandomBits() % std::max(usual, slow));
}

/// The changes, and the versions that the next attempt builds on.
class Transaction {
 public:
  Transaction(storage::ObjectStore& store, Catalog& catalog,
              const std::vector<TableChange>& changes)
      : store_(store), catalog_(catalog), changes_(changes), reloaded_(changes.size()) {}

  Result<std::vector<TableVersion>> Run() {
    for (int number = 1;; ++number) {
      const Micros start = WallClock();
      Attempt attempt(store_, catalog_.KeepsMetadataAsWritten());
      std::vector<Swap> swaps;
      Result<std::vector<TableVersion>> staged = Stage(attempt, swaps);
      if (!staged) {
        attempt.Discard();
        return staged;
      }
      const Result<void> applied = catalog_.Apply(swaps);
      if (applied) return AsLanded(*std::move(staged));
      if (applied.error().code == Code::kOutcomeUnknown) {
        if (HasLanded(*staged)) return staged;
        // It may yet land, so its files stay.
        return std::unexpected(applied.error());
      }
      attempt.Discard();
      if (applied.error().code != Code::kConflict) return std::unexpected(applied.error());
      if (number == kMaxCommitAttempts) {
        return Within(Format("gave up after {} attempts", number), applied.error());
      }
      BackOff(number, WallClock() - start);
      for (size_t i = 0; i < changes_.size(); ++i) {
        if (Result<void> done = Reload(i); !done) return CannotCommit(changes_[i], done.error());
      }
    }
  }

 private:
  /// Null for a table that is being created.
  [[nodiscard]] const TableVersion* Current(size_t i) const {
    const std::optional<TableVersion>& version = reloaded_[i] ? reloaded_[i] : changes_[i].base;
    return version ? &*version : nullptr;
  }

  Result<std::vector<TableVersion>> Stage(Attempt& attempt, std::vector<Swap>& swaps) const {
    std::vector<TableVersion> versions;
    for (size_t i = 0; i < changes_.size(); ++i) {
      Result<TableVersion> version = attempt.Stage(changes_[i], Current(i));
      if (!version) return CannotCommit(changes_[i], version.error());
      swaps.push_back({.name = changes_[i].name, .next = version->metadata_location});
      if (const TableVersion* current = Current(i)) swaps.back().base = current->metadata_location;
      versions.push_back(*std::move(version));
    }
    if (Result<void> done = attempt.Flush(); !done) return CannotCommit(changes_[0], done.error());
    return versions;
  }

  /// A version that cannot be read stays as drafted, which has the same contents.
  std::vector<TableVersion> AsLanded(std::vector<TableVersion> versions) {
    for (TableVersion& version : versions) {
      const std::string location = catalog_.Landed(version.metadata_location);
      if (location == version.metadata_location) continue;
      if (Result<TableVersion> landed = LoadVersion(store_, location)) version = *std::move(landed);
    }
    return versions;
  }

  /// The swaps are atomic, so one table that shows its new snapshot speaks for all.
  bool HasLanded(const std::vector<TableVersion>& staged) {
    for (size_t i = 0; i < changes_.size(); ++i) {
      const std::optional<std::string> location =
          catalog_.Find(changes_[i].name).value_or(std::nullopt);
      if (!location) continue;
      if (*location == staged[i].metadata_location) return true;
      const Result<TableVersion> later = LoadVersion(store_, *location);
      const int64_t snapshot_id = *staged[i].metadata.current_snapshot_id;
      if (later && later->metadata.FindSnapshot(snapshot_id) != nullptr) return true;
    }
    return false;
  }

  Result<void> Reload(size_t i) {
    const std::optional<std::string> location = PODIUM_TRY(catalog_.Find(changes_[i].name));
    const TableVersion* current = Current(i);
    if (location.has_value() != (current != nullptr)) {
      return Conflict(Format("another writer {} the table", location ? "created" : "dropped"));
    }
    if (location && *location != current->metadata_location) {
      reloaded_[i] = PODIUM_TRY(LoadVersion(store_, *location));
    }
    return {};
  }

  storage::ObjectStore& store_;
  Catalog& catalog_;
  const std::vector<TableChange>& changes_;
  std::vector<std::optional<TableVersion>> reloaded_;
};

}  // namespace

Result<TableVersion> LoadVersion(storage::ObjectStore& store,
                                 const std::string& metadata_location) {
  std::string bytes = PODIUM_TRY(storage::ReadChecked(store, metadata_location));
  return TableVersion{metadata_location,
                      PODIUM_TRY(Within("cannot read " + metadata_location,
                                        GunzipIfPacked(std::move(bytes)).and_then(ParseMetadata)))};
}

Result<std::vector<TableVersion>> Commit(storage::ObjectStore& store, Catalog& catalog,
                                         const std::vector<TableChange>& changes) {
  if (changes.empty()) return std::vector<TableVersion>();
  PODIUM_TRY(CheckChanges(changes));
  return Transaction(store, catalog, changes).Run();
}

}  // namespace podium::iceberg
