#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/delta/actions.h"
#include "tables/lake/scan.h"

namespace podium::formats::delta {

/// The files in a table's `_delta_log`, by version.
struct Log {
  std::string folder;
  std::map<int64_t, storage::StoredFile> commits;
  /// Every part of one checkpoint. Those that lack a part are left out.
  std::map<int64_t, std::vector<std::string>> checkpoints;

  /// -1 if there is none.
  [[nodiscard]] int64_t LastVersion() const;

  [[nodiscard]] std::string CommitLocation(int64_t version) const;
};

Result<Log> ListLog(storage::ObjectStore& store, const std::string& table);

/// The table at its last version: the newest checkpoint, and each commit after it.
Result<State> Replay(lake::Services services, const Log& log);

/// Applies a file of JSON actions.
Result<void> ApplyJsonFile(storage::ObjectStore& store, const std::string& location, State& state,
                           Extras& extras);

/// Writes `state` as a checkpoint in one file, and points `_last_checkpoint` at it.
Result<void> WriteCheckpoint(lake::Services services, Log& log, const State& state);

}  // namespace podium::formats::delta
