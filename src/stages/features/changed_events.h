#pragma once

#include <string>

#include "base/result.h"
#include "stages/features/versions/changed_origins.h"

namespace podium::features {

/// `columns` of the rows that are not in both relations, with `_copies`, which is negative for
/// those that `removed` has more of. `removed` may be no relation.
Relation NetRows(const Relation& added, const Relation& removed, const std::string& columns);

/// Keeps `Changed::events`, with `_since`. No relation if there are none.
Result<Relation> ChangedEvents(Workspace& work, const InputChanges& since, bool with_copies);

}  // namespace podium::features
