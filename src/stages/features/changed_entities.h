#pragma once

#include <string>

#include "base/result.h"
#include "stages/features/versions/changed_origins.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// What has happened to a group since its tables were written. Each may be missing, with no name.
struct Changed {
  /// The entities whose values may differ, as `_entity`, each once. Their values at times up to
  /// `_since` are as they were. One that `_needs_history` may have lost an event that it had.
  Workspace::Kept entities;

  /// The source's rows that came or went, or that the clock has passed over: `StoredColumns`,
  /// `_time`, `_from`, `_until`, and `_copies`, which is negative for those that went. With a clock
  /// that has not gone back, those that `_is_new` marks have begun to count since the last run.
  Workspace::Kept events;

  /// In a group of people, all links of those entities' touched devices: `_device`, `_user`,
  /// `_first_seen` and `_is_shared`, which also holds if a correction takes a link back.
  Workspace::Kept links;

  bool may_be_anyone = false;  ///< The others cannot tell which entities have changed.
};

Result<Changed> FindChanges(Workspace& work, const Interim& interim);

}  // namespace podium::features
