#pragma once

// `meta.runs` has a row for each table of each run, and `meta.checks` one for each check run.

#include "base/result.h"
#include "operations/run/report.h"
#include "tables/lake/lake.h"

namespace podium::operations {

inline lake::TableName CheckLogName() { return lake::TableName::Of(TableRole::kMeta, "checks"); }

/// A run that did nothing and found nothing wrong is not logged, so it leaves the lake untouched.
/// Nor is one that is not news. But `health` goes by each table's latest row, so a run in which a
/// table's failure begins or ends is always logged.
Result<void> LogRun(lake::Lake& lake, const RunReport& report, bool is_news = true);

/// The clock of the last run that was logged.
Result<std::optional<Micros>> LastRunClock(lake::Lake& lake);

}  // namespace podium::operations
