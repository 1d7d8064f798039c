#pragma once

#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"
#include "tables/lake/changes.h"

namespace podium::silver {

/// A relation of the table's earlier rows, with positions, whose key is among those that changed
/// in the table that they copy from.
Result<std::string> RowsAffectedBy(Workspace& work, const Enrichment& enrichment,
                                   const lake::Changes& changes);

/// What rows of the other table offer: the key as `_key0`…, the copied columns as `_value0`…, and
/// the times from `_from` up to but not including `_until`, in microseconds.
std::string SpansOf(const Enrichment& enrichment, const std::string& their_rows);

/// `rows` with the copied columns added.
Result<std::string> Enrich(Workspace& work, const Enrichment& enrichment, const std::string& rows);

}  // namespace podium::silver
