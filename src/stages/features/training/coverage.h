#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The first time at which a measure is as it was served, once the source has dropped its events
/// before `cutoff`. One without a window is served from no more than `retain` keeps.
Micros FirstCoveredTime(const Plan& plan, const Measure& measure, Micros cutoff);

/// Whether the lake has all that had happened by the time of each of `requests`, which have
/// `_entity` and `_at`. An error if `retain` has dropped rows that one needs; otherwise notes for
/// the user.
Result<std::vector<std::string>> CheckCoverage(Workspace& work, const Relation& requests);

}  // namespace podium::features
