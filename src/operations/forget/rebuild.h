#pragma once

#include <functional>

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Erases them from every table of one lake, but leaves the old snapshots. A node for which
/// `may_run` holds is run, over the published rows of its inputs. Gives the reports of those runs.
Result<std::vector<TableReport>> EraseAndRebuild(
    Erasure& erasure, const std::function<Result<bool>(const project::Node&)>& may_run,
    Observer& observer);

}  // namespace podium::operations
