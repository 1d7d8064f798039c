#pragma once

// The upkeep that a person asks for. Both keep the last run's clock.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/run.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/vacuum.h"

namespace podium::operations {

struct Optimized {
  lake::TableName name;
  upkeep::FileCounts before;
  upkeep::FileCounts after;
  std::optional<Error> error;
};

/// An empty `table` means all that Podium made. A table that fails does not stop the others.
Result<std::vector<Optimized>> Optimize(Session& session, const std::string& table, Micros wait,
                                        Observer& observer);

Result<std::vector<upkeep::Vacuumed>> Vacuum(Session& session, const upkeep::VacuumOptions& options,
                                             Micros wait, Observer& observer);

/// Takes the lock, telling `observer` of any wait, if `writes`. The context has the last run's
/// clock.
Result<step::Context> BeginUpkeep(Session& session, bool writes, Micros wait, Observer& observer);

}  // namespace podium::operations
