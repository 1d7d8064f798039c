#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// Whether the lake has all that had happened by the time of each of `requests`, which have
/// `_entity` and `_at`. An error if `retain` has dropped rows that one needs; otherwise notes for
/// the user.
Result<std::vector<std::string>> CheckCoverage(Workspace& work, const Relation& requests);

}  // namespace podium::features
