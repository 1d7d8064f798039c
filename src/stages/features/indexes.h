#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// That of the historical table.
std::vector<std::string> SnapshotKey(const Plan& plan);

/// Builds the indexes that most of the group's updates will use, ahead of the first. Any other is
/// built when it is first needed.
Result<void> BuildIndexes(const Workspace& work);

}  // namespace podium::features
