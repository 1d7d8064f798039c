#pragma once

// Finds the tables that a catalog has lost, or has in an older version than the lake: it was
// restored from a backup, is another lake's, or sits behind a proxy that answers wrongly.

#include <memory>
#include <string>

#include "base/result.h"
#include "tables/iceberg/commit.h"
#include "tables/lake/integrity/commit_marks.h"

namespace podium::lake {

/// A property of a bronze table: how many rows `retain` has dropped.
inline constexpr const char* kRowsExpiredProperty = "podium.rows-expired";

/// A writer's view of `catalog`: it leaves a `CommitMark` for each commit and drop, and holds each
/// listing against the marks. A table that the catalog has lost, or has in an older version, is
/// still listed, and `Find` gives kCorrupt for it. So nothing starts it anew, builds on the old
/// version, or takes its later files for garbage.
/// Only a missing table of which a run can make every row again is left out.
/// `store` is the lake's, and must outlive the result.
std::unique_ptr<iceberg::Catalog> WithCommitMarks(std::unique_ptr<iceberg::Catalog> catalog,
                                                  storage::ObjectStore& store);

/// Whether the table has a marked commit that `version` lacks.
Result<bool> HasLaterCommit(storage::ObjectStore& store, const iceberg::TableName& table,
                            const iceberg::TableVersion& version);

/// Reads the file of that name in the table's folder of this lake, whichever folder
/// `metadata_file` has. So it also works in a lake that was moved.
Result<iceberg::TableVersion> LoadFromOwnFolder(storage::ObjectStore& store,
                                                const iceberg::TableName& table,
                                                const std::string& metadata_file);

bool IsMadeByPodium(const iceberg::TableMetadata& table);

}  // namespace podium::lake
