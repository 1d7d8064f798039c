#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "operations/run/session.h"
#include "operations/upkeep/health.h"

namespace podium::operations {

struct HealthReport {
  Micros now = 0;
  std::vector<upkeep::TableHealth> tables;  ///< Layer by layer.
  std::vector<upkeep::Ailment> findings;    ///< Of the project as a whole. Each breaks a promise.
};

/// Writes nothing. A table that cannot be read is a finding, not an error. Podium's bookkeeping
/// tables are left out unless asked for, or unless they break a promise.
///
/// The clock defaults to the last run's plus the time since that run. That is the wall clock,
/// unless runs are given `--now`.
Result<HealthReport> Health(Session& session, std::optional<Micros> now, bool with_internal);

}  // namespace podium::operations
