#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// Gives `terms` ids and names under the table's current schema, reusing those of earlier specs.
///
/// Java refuses a table in which any spec, however old, has a field named like a column other
/// than its own source, and its metadata tables need a name to mean one field in all specs.
/// So this also renames earlier fields whose name a column has taken; manifests go by id.
Result<std::vector<PartitionField>> BindPartitioning(TableMetadata& table,
                                                     std::span<const PartitionTerm> terms);

/// Renames the partition fields whose names other columns of the current schema have.
void RenameClashingFields(TableMetadata& table);

}  // namespace podium::iceberg
