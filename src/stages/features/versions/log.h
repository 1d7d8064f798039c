#pragma once

// When each row in the log of a silver table's versions applies. A row is dated by the timestamp in
// its `order_by`. Without one, a key's first row is dated by its `time`, and any other by when it
// was received. A row counts as of the times after its `_from`, up to and including its `_until`.

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/versions/replay_function.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The table's versions and deletes, with its declared columns and `_kind`. Like the
/// table, it has the user as sent in `kSentUser`.
Result<Relation> LoggedRows(Workspace& work, const project::SilverSpec& table, Among wanted = {});

/// Likewise among some rows of its log.
Relation VersionsIn(const project::SilverSpec& table, const Relation& log);

/// Each of those that starts to apply, or to be valid, as the clock goes from `earlier` to `later`.
/// No relation if there can be none.
Result<Relation> LoggedBetween(Workspace& work, const project::SilverSpec& table, Micros earlier,
                               Micros later);

/// Keeps the versions of the group's events: `columns`, `_time`, `_from`, `_until` and `_is_kept`,
/// which is false for one that `retain` has dropped. Under `history` a version goes on counting
/// beside the next. It gives whole keys: those in `keys`, and perhaps a few more; all if that is no
/// relation.
Result<Relation> EventVersions(Workspace& work, const std::vector<std::string>& columns,
                               const Relation& keys);

/// The first versions that are dated after their own `time`, with `columns`, `_time`,
/// and as `_from` and `_until` the times in between. No relation if the source can have none.
Result<Relation> TimesWithoutVersion(Workspace& work, const std::vector<std::string>& columns);

/// What a look-up in the table finds: `_key0`…, `columns`, `_is_listed`, and a
/// `Period`'s `_opens`, `_closes`, `_from` and `_until`. A row applies from the very instant of its
/// date, and a key's first version from when it was received if that is earlier. `wanted` picks
/// by a column of the key.
Result<Relation> LookupVersions(Workspace& work, const project::SilverSpec& spec,
                                const std::vector<std::string>& columns, const Among& wanted,
                                ReplayMode mode);

}  // namespace podium::features
