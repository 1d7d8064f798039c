#pragma once

#include <map>

#include "base/result.h"
#include "features/workspace.h"
#include "lake/changes.h"

namespace podium::features {

using ChangeFeeds = std::map<lake::TableName, lake::Changes>;

/// The entities whose values may differ because of `feeds`, or because the clock was at `then`,
/// as `_entity`, each once. Their values at times up to `_since` are as they were.
Result<Workspace::Kept> FindChangedEntities(Workspace& work, const ChangeFeeds& feeds, Micros then);

}  // namespace podium::features
