#pragma once

#include <memory>
#include <string>

#include "backends/spark/cluster.h"
#include "operations/run/session.h"

namespace podium::operations {

/// Starts Spark for the session's lake. The caller attaches it; the session must outlive it.
Result<std::unique_ptr<spark::Cluster>> StartSpark(Session& session, Micros now);

/// Spark's messages can quote rows, and a command that was killed leaves rows staged.
Result<void> RemoveSparkTraces(Session& session);

}  // namespace podium::operations
