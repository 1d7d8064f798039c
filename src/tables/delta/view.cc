// The table's folder is the Delta table's too. The log names files by relative paths, so it moves
// with the lake, and it has no partition columns, so a change of partitioning does not reach it.

#include "tables/formats/view.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "tables/delta/commit.h"
#include "tables/delta/log.h"
#include "tables/formats/common.h"

namespace podium::formats {
namespace {

constexpr int64_t kVersionsPerCheckpoint = 20;
constexpr int64_t kKeptVersions = 100;

class DeltaView : public View {
 public:
  DeltaView(lake::Services services, std::string location)
      : services_(services), location_(std::move(location)) {}

  Result<std::string> Stamp() override {
    const delta::Log log = PODIUM_TRY(delta::ListLog(services_.store, location_));
    PODIUM_TRY(SyncFolder(log.folder));
    return StampOf(log);
  }

  Result<void> Update(const lake::Table& table, const std::string& stamp) override {
    PODIUM_TRY(Load(table));
    PODIUM_TRY(Commit(table, stamp));
    const int64_t checkpoint = log_.checkpoints.empty() ? 0 : log_.checkpoints.rbegin()->first;
    if (state_.version - checkpoint < kVersionsPerCheckpoint) return {};
    PODIUM_TRY(delta::WriteCheckpoint(services_, log_, state_));
    const auto after = log_.checkpoints.upper_bound(state_.version - kKeptVersions);
    return RemoveBefore(after == log_.checkpoints.begin() ? 0 : std::prev(after)->first);
  }

  Result<void> DropHistory(const lake::Table& table, const std::string& stamp) override {
    // The last commit names the files that it removed, so an empty one must follow it.
    PODIUM_TRY(Load(table));
    PODIUM_TRY(Commit(table, stamp));
    PODIUM_TRY(delta::WriteCheckpoint(services_, log_, state_));
    PODIUM_TRY(RemoveBefore(state_.version));
    // What a crash left half-written.
    for (const storage::StoredFile& file : PODIUM_TRY(services_.store.List(log_.folder))) {
      if (file.location.ends_with(".tmp")) PODIUM_TRY(services_.store.Remove(file.location));
    }
    return {};
  }

  /// Oldest first, so that a reader finds a broken log and never an earlier version.
  Result<void> Remove() override {
    for (const char* folder : {"_delta_log", delta::kVectorFolder}) {
      for (const auto& file :
           PODIUM_TRY(services_.store.List(Format("{}/{}", location_, folder)))) {
        PODIUM_TRY(RemoveDurably(services_.store, file.location));
      }
    }
    return {};
  }

 private:
  Result<std::string> StampOf(const delta::Log& log) const {
    if (log.commits.empty()) return "";
    delta::State ignored;
    delta::Extras extras;
    const Result<void> read = delta::ApplyJsonFile(
        services_.store, log.commits.rbegin()->second.location, ignored, extras);
    if (!read && read.error().code != Code::kCorrupt) return std::unexpected(read.error());
    return read ? extras.stamp : "";
  }

  /// A log that is damaged, or of an earlier table in this folder, is started again.
  Result<void> Load(const lake::Table& table) {
    log_ = PODIUM_TRY(delta::ListLog(services_.store, location_));
    Result<delta::State> replayed = delta::Replay(services_, log_);
    if (replayed && replayed->metadata.id == table.metadata().uuid) {
      state_ = *std::move(replayed);
      return {};
    }
    if (!replayed && replayed.error().code != Code::kCorrupt) {
      replayed.error().hint =
          Format("if it is damaged, remove {}: it is written anew", log_.folder);
      return std::unexpected(replayed.error());
    }
    log_ = {log_.folder};
    state_ = {};
    return Remove();
  }

  Result<void> Commit(const lake::Table& table, const std::string& stamp) {
    const bool changes_rows = !ShowSameRows(PODIUM_TRY(StampOf(log_)), stamp);
    delta::VectorFile vectors;
    const std::string actions =
        PODIUM_TRY(delta::CommitActions(state_, table, stamp, changes_rows, vectors));
    PODIUM_TRY(vectors.Write(services_.store, location_));
    const std::string location = log_.CommitLocation(++state_.version);
    PODIUM_TRY(Create(location, actions));
    log_.commits[state_.version] = {location};
    delta::Extras ignored;
    return delta::ApplyActions(actions, state_, ignored);
  }

  /// Readers must see a whole file or none. A bucket gives that, and can also refuse to overwrite
  /// another machine's.
  Result<void> Create(const std::string& location, std::string_view bytes) {
    if (location.starts_with("file:")) return services_.store.Replace(location, bytes);
    Result<void> written = services_.store.Write(location, bytes);
    if (!written && services_.store.Read(location)) written.error().code = Code::kConflict;
    return written;
  }

  /// `first` is 0 or has a checkpoint.
  Result<void> RemoveBefore(int64_t first) {
    for (const auto& [version, commit] : log_.commits) {
      if (version < first) PODIUM_TRY(services_.store.Remove(commit.location));
    }
    for (const auto& [version, parts] : log_.checkpoints) {
      if (version >= first) break;
      for (const std::string& part : parts) PODIUM_TRY(services_.store.Remove(part));
    }
    return RemoveVectorsUnusedSince(first);
  }

  /// A vector that some version uses is still in use, or a later version removed it.
  Result<void> RemoveVectorsUnusedSince(int64_t first) {
    const std::vector<storage::StoredFile> stored =
        PODIUM_TRY(services_.store.List(Format("{}/{}", location_, delta::kVectorFolder)));
    if (stored.empty()) return {};
    delta::Extras later;
    for (auto commit = log_.commits.upper_bound(first); commit != log_.commits.end(); ++commit) {
      delta::State ignored;
      PODIUM_TRY(delta::ApplyJsonFile(services_.store, commit->second.location, ignored, later));
    }
    std::set<std::string> used;
    for (const delta::VectorRef& vector : later.removed_vectors) {
      used.insert(PODIUM_TRY(delta::VectorLocation(location_, vector)));
    }
    for (const auto& [key, file] : state_.files) {
      if (file.vector) used.insert(PODIUM_TRY(delta::VectorLocation(location_, *file.vector)));
    }
    // One that is newer than the log as it was listed may belong to a commit still to come.
    Micros listed = 0;
    for (const auto& [version, commit] : log_.commits) listed = std::max(listed, commit.modified);
    for (const storage::StoredFile& file : stored) {
      if (used.contains(file.location) || file.modified > listed) continue;
      PODIUM_TRY(services_.store.Remove(file.location));
    }
    return {};
  }

  lake::Services services_;
  std::string location_;
  delta::Log log_;
  delta::State state_;
};

}  // namespace

std::unique_ptr<View> OpenDeltaView(lake::Services services, const std::string& table_location) {
  return std::make_unique<DeltaView>(services, table_location);
}

}  // namespace podium::formats
