#pragma once

#include <optional>

#include "base/result.h"
#include "stages/features/changed_entities.h"
#include "stages/features/retained.h"
#include "stages/features/workspace.h"
#include "stages/step/outcome.h"

namespace podium::features {

/// The days, counted from 1970, from `first` up to but not including `end`.
struct Days {
  int64_t first = 0;
  int64_t end = 0;

  [[nodiscard]] bool Contains(int64_t day) const { return day >= first && day < end; }
  bool operator==(const Days&) const = default;
};

/// In the realtime table's progress, beside its checkpoint: `UnknownValues::Fingerprint`.
inline constexpr const char* kUnknownValuesKey = "unknown-values";

/// What a group's tables have not yet taken in.
struct Backlog {
  step::Work work;
  step::Checkpoint goal;  ///< What to record afterwards, less the versions of the companions.
  Days wanted;            ///< The snapshots that the clock asks for.
  Days stored;
  UnknownValues unknown;

  /// The clock that the tables were written at, if `changed` tells all that has happened since.
  std::optional<Micros> then;
  Changed changed;
  bool all_realtime = false;   ///< Every entity must be computed, for now and new snapshots.
  bool all_snapshots = false;  ///< And for the stored snapshots too.
};

/// Compares the tables' checkpoint with the inputs and the clock. Writes nothing to the lake.
Result<Backlog> FindBacklog(Workspace& work);

}  // namespace podium::features
