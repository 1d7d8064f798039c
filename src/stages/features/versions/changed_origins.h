#pragma once

// What has changed in the tables that a group copies from.

#include <map>

#include "base/result.h"
#include "stages/features/workspace.h"
#include "tables/lake/changes.h"

namespace podium::features {

/// What has happened to a group's inputs, and to the clock, since its checkpoint.
struct InputChanges {
  const step::Checkpoint& done;
  std::map<lake::TableName, lake::Changes> feeds;  ///< Of the inputs that have changed.
  /// The clock then and the clock now, whichever way round they are.
  Micros earlier;
  Micros later;

  [[nodiscard]] const lake::Changes* FeedOf(const lake::TableName& table) const {
    const auto found = feeds.find(table);
    return found != feeds.end() ? &found->second : nullptr;
  }
};

/// The values of the origin's first key column whose copies may differ, as `_key`. They differ as
/// of the times after `_since`, or with `kNever` only because the clock has moved. No relation if
/// there can be none.
Result<Relation> TouchedKeys(Workspace& work, const InputChanges& since, const Origin& origin);

/// Keeps those of them for which events do find something else, each with the `_earliest` such
/// event's time. No relation if there can be none.
Result<Relation> ChangedLookups(Workspace& work, const InputChanges& since, const Origin& origin);

}  // namespace podium::features
