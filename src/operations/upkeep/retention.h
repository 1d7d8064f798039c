#pragma once

// What `retain` means for the published rows, by the rule in stage/retention.h.

#include <cstdint>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

/// The published rows that are past the table's `retain`; 0, at no cost, if it has none. Bronze
/// keeps the rows that a silver table has yet to read.
Result<int64_t> CountOldRows(const step::Context& context, const lake::TableName& name);

/// Removes those of a bronze table. Silver's and gold's go in a run, through the table's checks.
Result<int64_t> DropOldRecords(const step::Context& context, const lake::TableName& source);

/// Whether a silver or gold table lacks rows that `retain` now keeps, and so must be rebuilt.
Result<bool> NeedsOldRowsBack(const step::Context& context, const lake::TableName& name);

}  // namespace podium::upkeep
