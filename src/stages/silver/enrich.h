#pragma once

#include "base/result.h"
#include "stages/silver/backlog.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Adds the earlier rows that changes of the copied tables reach to `derivation`, less those that
/// are `removed`, and gives its rows the copied columns.
Result<void> Enrich(Workspace& work, const Backlog& backlog, const sql::Relation& removed,
                    Derivation& derivation);

}  // namespace podium::silver
