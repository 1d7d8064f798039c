#pragma once

#include <cstdint>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

/// The published rows that the table's `retain` would drop now.
Result<int64_t> CountOldRows(const step::Context& context, const lake::TableName& name);

/// Drops those of a bronze table. Silver's and gold's go in a run, through the table's checks.
Result<int64_t> DropOldRecords(const step::Context& context, const lake::TableName& source);

}  // namespace podium::upkeep
