#pragma once

#include <vector>

#include "base/result.h"
#include "operations/run/lineage.h"
#include "operations/run/report.h"
#include "stages/step/context.h"

namespace podium::operations {

/// What a run would do to each selected table, with `resume` also to those that are held.
Result<std::vector<TableReport>> PlanRun(const step::Context& context, const TableSet& selected,
                                         bool resume = false);

}  // namespace podium::operations
