#pragma once

// Summaries in SQL. Each function defines one and gives its name.

#include <atomic>
#include <memory>
#include <string>

#include "base/result.h"
#include "io/sql/engine.h"
#include "stages/features/sweep/program.h"

namespace podium::features {

/// Takes an event, in the columns that `Event::Column` lists, and how many times it occurs. Gives
/// its summary.
Result<std::string> DefineSummaryOfEvent(sql::Engine& engine, const Program& program);

/// Takes a summary, a list of more, and a time that is no earlier than any was made at. Either of
/// the first two may be null. Gives a struct of what a `SweepSource` would: `_is_active`,
/// `_summary`, `_measure0`… It sets `has_failed` if a summary is damaged or a sum overflows.
Result<std::string> DefineReading(sql::Engine& engine, const Program& program,
                                  const std::shared_ptr<std::atomic<bool>>& has_failed);

}  // namespace podium::features
