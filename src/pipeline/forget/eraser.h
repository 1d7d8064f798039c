#pragma once

#include <vector>

#include "pipeline/forget/erasure.h"

namespace podium::pipeline {

/// Takes their rows out of each source, in one commit with the silver tables that were made from it
/// and their companions. Each table that loses rows is left so that a run replays it. Gives the
/// tables that have a column named after an id until then.
Result<TableSet> EraseSourcesAndSilver(Erasure& erasure);

/// For a silver table that was not replayed: clears what `enrich` copied from their rows into other
/// people's.
Result<void> EraseCopies(Erasure& erasure, const lake::TableName& name);

/// A failure's message can quote a row, so the run log loses those that mention an id, and those
/// of the `affected` tables from before `start`.
Result<void> EraseMessages(Erasure& erasure, const TableSet& affected, Micros start);

}  // namespace podium::pipeline
