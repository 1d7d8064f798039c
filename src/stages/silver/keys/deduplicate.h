#pragma once

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Leaves one row per key, among the judged rows, the table's rows and earlier deletes.
/// Takes the judged rows that lose out of their table.
Result<Resolution> Deduplicate(Workspace& work);

}  // namespace podium::silver
