#pragma once

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The table's rows with `_received_at`: when each one's values first reached bronze, or null if
/// bronze no longer has them. Reads all of the bronze table.
Result<sql::TempTable> WithArrivals(const step::Context& context, const project::SilverSpec& spec);

/// An error if one of `labels`, a table with `_at`, is earlier than a row may have been received
/// whose record bronze's `retain` has dropped. `arrivals` is from `WithArrivals`, or no relation.
Result<void> RequireReceipts(Workspace& work, const Relation& arrivals, const Relation& labels);

}  // namespace podium::features
