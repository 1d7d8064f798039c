#pragma once

// Columns that are copied from other tables, as of any time. Silver stores what those tables say
// today, so they are looked up again here.

#include <string>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// What look-ups in the origin find: `_key0`…, its copies as `_value0`…, `_is_listed`, and the
/// times of a `Period` that is cut into strips. `is_wanted` is a predicate over its key, or empty.
Result<Relation> SpansOf(Workspace& work, const Origin& origin, const std::string& is_wanted);

enum class Rows : uint8_t { kFew, kMany };

/// `events`, which have `_time`, `_from` and `_until`, with the copies of the plan's `origins`. An
/// event comes once for each stretch of time in which those stay the same. Few events are read
/// twice, so that only their keys are looked up.
Result<Relation> WithCopies(Workspace& work, const Relation& events, Rows how_many);

}  // namespace podium::features
