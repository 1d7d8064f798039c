#pragma once

// Columns that are copied from other tables, as of any time. Silver stores what those tables say
// today, so they are looked up again here.

#include <string>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// What look-ups in the origin find: `_key0`…, its copies as `_value0`…, `_is_listed`, and the
/// times of a `Period` that is cut into strips. `wanted` picks by its first key column.
Result<Relation> SpansOf(Workspace& work, const Origin& origin, const Among& wanted);

enum class Rows : uint8_t { kFew, kMany };

/// `events`, which have `_time`, `_from` and `_until`, with the copies of the plan's `origins`. An
/// event comes once for each stretch of time in which those stay the same. Few events are read
/// twice, so that only their keys are looked up.
Result<Relation> WithCopies(Workspace& work, const Relation& events, Rows how_many);

/// Whether the copies that the source stores are those as of every time from `since` on, so that
/// none need be looked up. It reads no rows, and so may say no when they are.
Result<bool> StoredCopiesHold(Workspace& work, Micros since);

}  // namespace podium::features
