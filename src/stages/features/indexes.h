#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// That of the historical table.
std::vector<std::string> SnapshotKey(const Plan& plan);

/// Late events mostly repair the newest snapshots, so this many have files of their own after a
/// rebuild, and an index. One for all would be several times the table's size.
inline constexpr int64_t kRecentSnapshots = 4;

/// The first day of those.
int64_t FirstRecentDay(const Workspace& work);

/// Finds their rows by `SnapshotKey`, and perhaps some older ones.
lake::RecordIndex RecentSnapshotIndex(const Workspace& work, const lake::Table& historical);

/// Builds the indexes that most of the group's updates will use, ahead of the first. Any other is
/// built when it is first needed.
Result<void> BuildIndexes(const Workspace& work);

}  // namespace podium::features
