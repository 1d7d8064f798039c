#pragma once

#include "operations/run/session.h"

namespace podium::serving {

/// For a command that is about to load bronze: moves the impressions that replicas have left in the
/// shared store to the log's files.
Result<void> TakeReplicasImpressions(operations::Session& session, std::optional<Micros> now);

}  // namespace podium::serving
