#pragma once

#include "base/result.h"
#include "engine/temp_table.h"
#include "stage/context.h"

namespace podium::features {

/// The table's rows with `_received_at`: when each one's values first reached bronze, or null if
/// bronze no longer has them. Reads all of the bronze table.
Result<engine::TempTable> WithArrivals(const stage::Context& context,
                                       const project::SilverSpec& spec);

}  // namespace podium::features
