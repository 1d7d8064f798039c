#pragma once

#include "tables/lake/table.h"
#include "tables/lake/write/layout.h"

namespace podium::lake {

/// Settles an automatic layout for the next write to `base`, which is null for a new table.
///
/// A table goes from months to days, and then to hours, once at least half of its bytes lie in days
/// or hours that each hold its target file size. Buckets double while each would still hold that.
/// It never goes back, and its files stay as they are.
Layout SettlePartitioning(Layout layout, const Table* base);

}  // namespace podium::lake
