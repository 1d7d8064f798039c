#pragma once

#include "base/result.h"
#include "stages/features/versions/changed_origins.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// What has happened to a group since its tables were written. Each is kept, or no relation.
struct Changed {
  /// The entities whose values may differ, as `_entity`, each once. Their values at times up to
  /// `_since` are as they were. One that `_needs_history` may have lost an event that it had.
  /// Only one that `_is_relisted` may have other attributes, at any time between the two clocks.
  Relation entities;
  Micros earliest = kNever;  ///< These three sum up `entities`.
  bool some_need_history = false;
  bool some_are_relisted = false;

  /// The source's rows that were added or removed, or that the clock has passed over:
  /// `StoredColumns`, `_time`, `_from`, `_until`, and `_copies`, which is negative for removed
  /// ones. Unless the clock has gone back, `_is_new` marks those that have begun to count.
  Relation events;
  bool events_have_copies = false;  ///< As of every time between the two clocks.

  /// In a group of people, all links of those entities' touched devices: `_device`, `_user`,
  /// `_first_seen` and `_is_shared`, which also holds if a correction takes a link back.
  Relation links;

  bool may_be_anyone = false;  ///< The others cannot tell which entities have changed.
};

Result<Changed> FindChanges(Workspace& work, const InputChanges& since);

}  // namespace podium::features
