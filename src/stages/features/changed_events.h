#pragma once

#include <string>

#include "base/result.h"
#include "stages/features/versions/changed_origins.h"

namespace podium::features {

/// A query for `columns` of the rows that are not in both relations, with `_copies`, which is
/// negative for those that `removed` has more of. `removed` may be empty.
std::string NetRows(const std::string& added, const std::string& removed,
                    const std::string& columns);

/// A query for `Changed::events`, with `_since`. Empty if there can be none.
Result<std::string> ChangedEvents(Workspace& work, const Interim& interim);

}  // namespace podium::features
