#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Takes their rows out of each source, in one commit with the silver tables that were made from it
/// and their companions. Each table that loses rows is left so that a run replays it. Gives the
/// tables that have a column named after an id until then.
Result<TableSet> EraseSourcesAndSilver(Erasure& erasure);

/// A failure's message can quote a row. So the run log loses those that mention an id and, if any
/// table has lost rows, all from before `start`.
Result<void> EraseMessages(Erasure& erasure, Micros start);

}  // namespace podium::operations
