#pragma once

#include <vector>

#include "base/result.h"
#include "pipeline/report.h"
#include "stage/context.h"

namespace podium::pipeline {

/// Sets `staleness` on each table that breaks its `freshness` promise. A table is as fresh as its
/// newest event time before the run's clock or, with no time column, as its last change.
Result<void> CheckFreshness(const stage::Context& context, std::vector<TableReport>& reports);

}  // namespace podium::pipeline
