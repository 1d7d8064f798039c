#pragma once

// `meta.runs` has a row for each table of each run, and `meta.checks` one for each check run.

#include "base/result.h"
#include "operations/run/report.h"
#include "tables/lake/lake.h"

namespace podium::operations {

inline lake::TableName CheckLogName() { return lake::TableName::Of(TableRole::kMeta, "checks"); }

/// Whether a table's failure has begun or ended since it was last logged. `health` goes by each
/// table's latest row, so such a run must be logged, however little it does.
bool ChangesFailingTables(lake::Lake& lake, const RunReport& report);

/// A run that did nothing and found nothing wrong is not logged, so it leaves the lake untouched.
Result<void> LogRun(lake::Lake& lake, const RunReport& report);

/// The clock of the last run that was logged.
Result<std::optional<Micros>> LastRunClock(lake::Lake& lake);

}  // namespace podium::operations
