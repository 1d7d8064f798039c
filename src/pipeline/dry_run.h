#pragma once

#include <vector>

#include "base/result.h"
#include "pipeline/lineage.h"
#include "pipeline/report.h"
#include "stage/context.h"

namespace podium::pipeline {

/// What a run would do to each selected table, with `resume` also to those that are held.
Result<std::vector<TableReport>> PlanRun(const stage::Context& context, const TableSet& selected,
                                         bool resume = false);

}  // namespace podium::pipeline
