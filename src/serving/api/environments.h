#pragma once

// An erasure changes the tables of every environment, each of which has its own keys in a shared
// store.

#include <optional>

#include "base/result.h"
#include "operations/run/session.h"
#include "serving/store/store.h"

namespace podium::serving {

/// `SyncSharedStore` for each environment of production. One that fails does not stop the others.
Result<void> SyncEnvironments(const operations::Where& production, std::optional<Micros> now);

/// Likewise, if `session` is production's and `store` does not say that this has been done since
/// the last erasure.
Result<void> SyncEnvironmentsAfterErasure(operations::Session& session, Store& store,
                                          std::optional<Micros> now);

}  // namespace podium::serving
