#pragma once

#include "base/result.h"
#include "tables/iceberg/scan.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// Takes the rows that the plan's equality deletes match out of `live`, which has one slice per
/// task. It reads the compared columns of each file that they may apply to.
Result<void> ApplyEqualityDeletes(Services services, const iceberg::TableMetadata& table,
                                  const iceberg::ScanPlan& plan, Slices& live);

}  // namespace podium::lake
