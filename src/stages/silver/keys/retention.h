#pragma once

// What the state keeps and loses under `retain`. A row that the table's own `retain` has dropped
// must still beat a late duplicate and link its device. So the state has a row of kind `key` for
// each winner, whether or not the table shows it. The other values go with the row and its record.

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// A table property: the rows that batches up to this one replaced may have left the state.
inline constexpr const char* kSettledBatchProperty = "podium.settled-batch";

/// Stages the keys of `winners` in place of the state's, and gives the rows that so leave it.
Result<sql::Relation> RecordKeys(Workspace& work, const sql::Relation& winners);

/// Once `source` drops records, and then once a day or whenever the table's `retain` has moved on,
/// removes the versions that neither the table nor `source` has any more. A state with recent
/// versions only also loses those that were replaced longer ago than the source's `retain`.
Result<void> PruneVersions(Workspace& work, const lake::Table& source);

}  // namespace podium::silver
