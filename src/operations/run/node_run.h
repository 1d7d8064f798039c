#pragma once

// One table's step in a run.

#include <functional>
#include <vector>

#include "operations/run/run.h"

namespace podium::operations {

/// No lock keeps other machines out of a shared lake. When one commits first, the step's work is
/// thrown away, and done again on what that machine wrote. No other thread may use the lake.
Result<void> RetryOnConflict(lake::Lake& lake, const std::function<Result<void>()>& step);

/// Like `RunInTurn`, on a thread of its own while other tables run. It never reloads the lake.
TableReport RunBesideOthers(step::Context context, const project::Node& node,
                            const std::vector<TableReport>& reports, Observer& observer);

/// Whether a table that failed beside others may succeed with the memory and the lake to itself.
bool MaySucceedAlone(const lake::Lake& lake, const TableReport& report);

}  // namespace podium::operations
