#pragma once

// Keeps `identity.NAME`, which has a row for each device and user that came in one event, and
// applies stages/identity to a table's rows.

#include <vector>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

std::vector<sql::Column> LinkColumns(const Plan& plan);

/// Brings the links up to date, adds the earlier anonymous rows whose user may have changed to
/// `derivation`, and stitches its rows.
///
/// A device that has had one user, and still has, keeps its rows as they are. Only a device that
/// gets its first user, is shared or loses a login has its earlier rows read.
Result<void> Stitch(Workspace& work, const Resolution& resolution, Derivation& derivation);

}  // namespace podium::silver
