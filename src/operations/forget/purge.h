#pragma once

#include "operations/forget/forget.h"

namespace podium::operations {

/// Leaves each of the session's tables with one snapshot, and removes every file that may hold a
/// row which is not in it, from the lake and from `.podium`.
Result<void> PurgeAll(Session& session, Receipt& receipt);

}  // namespace podium::operations
