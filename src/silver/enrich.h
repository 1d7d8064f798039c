#pragma once

#include <string>

#include "base/result.h"
#include "lake/changes.h"
#include "silver/workspace.h"

namespace podium::silver {

/// A relation of the table's earlier rows, with positions, whose key is among those that changed
/// in the table that they copy from.
Result<std::string> RowsAffectedBy(Workspace& work, const Enrichment& enrichment,
                                   const lake::Changes& changes);

/// `rows` with the copied columns added.
Result<std::string> Enrich(Workspace& work, const Enrichment& enrichment, const std::string& rows);

}  // namespace podium::silver
