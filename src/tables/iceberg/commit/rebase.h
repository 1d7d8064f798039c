#pragma once

#include "base/result.h"
#include "tables/iceberg/commit.h"

namespace podium::iceberg {

/// The snapshots since `base`; nothing if `current` is not known to descend from it.
std::optional<std::vector<const Snapshot*>> SnapshotsSince(const TableMetadata& base,
                                                           const TableMetadata& current);

/// Whether it has the rows of its parent.
bool IsReplace(const Snapshot* snapshot);

/// `current` with the edits that the change's draft made to its base: schemas, specs, sort
/// orders, properties, format version and location. Snapshots stay as in `current`, and the
/// current one is the new snapshot's parent.
/// kConflict if what was committed since the base rules the change out.
Result<TableMetadata> Rebase(const TableChange& change, const TableMetadata& current);

}  // namespace podium::iceberg
