#pragma once

// An erasure changes the tables of every environment, each of which has its own keys in Redis.

#include <optional>

#include "base/result.h"
#include "online/store/store.h"
#include "pipeline/session.h"

namespace podium::online {

/// `SyncSharedStore` for each environment of production. One that fails does not stop the others.
Result<void> SyncEnvironments(const pipeline::Where& production, std::optional<Micros> now);

/// Likewise, if `session` is production's and `store` does not say that this has been done since
/// the last erasure.
Result<void> SyncEnvironmentsAfterErasure(pipeline::Session& session, Store& store,
                                          std::optional<Micros> now);

}  // namespace podium::online
