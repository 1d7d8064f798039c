#pragma once

// An entity that has only gained events needs none of its old ones: its summary and the new events
// give its values, and its record its attributes. This is a shortcut, and the sweep gives the same
// rows without it.

#include <optional>
#include <vector>

#include "base/result.h"
#include "stages/features/backlog.h"

namespace podium::features {

struct Advanced {
  Relation rows;       ///< Kept: `RowsToStore`, at each of the times.
  Relation others;     ///< Kept, or no relation: the changed entities that are left to the sweep.
  int64_t events = 0;  ///< How many were read.
};

/// For the changed entities, or with `all_realtime` for all. `records` has the stored `entity` and
/// `record` of those, and `times` are in order. An entity whose `_since` is before `last_snapshot`
/// is left out. Nothing if summaries cannot serve, because of the definition, the clock or the
/// number of new events.
Result<std::optional<Advanced>> Advance(Workspace& work, const Backlog& backlog,
                                        const Relation& records, const std::vector<Micros>& times,
                                        Micros last_snapshot);

}  // namespace podium::features
