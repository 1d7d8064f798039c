#pragma once

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Counts the judged rows by verdict, stages the quarantined ones, and notes the commonest rules.
Result<void> CountAndQuarantine(Workspace& work);

/// Adds the result of `max_quarantined`, if it is set, to the outcome's checks.
Result<void> CheckQuarantinedShare(Workspace& work, const lake::Table& source, int64_t last_batch);

}  // namespace podium::silver
