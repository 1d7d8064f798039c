#pragma once

#include "base/result.h"
#include "stages/silver/backlog.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Stages the table's changes: removes and adds the resolved rows, with their stitched and copied
/// columns, and rewrites those earlier rows in which one of these columns has changed.
Result<void> WriteRows(Workspace& work, const Backlog& backlog, const Resolution& resolution);

}  // namespace podium::silver
