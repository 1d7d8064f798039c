#pragma once

#include "base/result.h"
#include "stages/silver/workspace.h"
#include "tables/lake/changes.h"

namespace podium::silver {

/// The table's earlier rows, with positions, whose key is among those that changed in the table
/// that they copy from.
Result<sql::Relation> RowsAffectedBy(Workspace& work, const Enrichment& enrichment,
                                     const lake::Changes& changes);

/// `rows` with the copied columns added.
Result<sql::Relation> Enrich(Workspace& work, const Enrichment& enrichment,
                             const sql::Relation& rows);

}  // namespace podium::silver
