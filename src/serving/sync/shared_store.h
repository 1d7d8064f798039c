#pragma once

// What commands and replicas do with a store that is not the embedded one. An erasure changes the
// tables of every environment, each of which has its own keys there.

#include "operations/run/session.h"
#include "serving/ranking/directory.h"
#include "serving/sync/shared_models.h"

namespace podium::serving {

/// Brings the store up to the lake after a writing command, unless a server does that, or the store
/// is the embedded one.
Result<void> SyncSharedStore(const operations::Where& where, std::optional<Micros> now);

/// Likewise for each environment of production. One that fails does not stop the others.
Result<void> SyncEnvironments(const operations::Where& production, std::optional<Micros> now);

/// Likewise, if `session` is production's and `store` does not say that this has been done since
/// the last erasure.
Result<void> SyncEnvironmentsAfterErasure(operations::Session& session, Store& store,
                                          std::optional<Micros> now);

/// What a publisher has left in a store for replicas. They need no lake. The models are those
/// that have been received.
Result<Directory> ReadDirectory(const project::Project& project, const Directory& earlier,
                                const ModelReceiver& models, Store& store, Sandbox& sandbox);

}  // namespace podium::serving
