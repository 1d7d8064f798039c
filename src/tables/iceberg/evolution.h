#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// A table with no snapshot yet. The ids in `columns` are ignored and assigned afresh.
Result<TableMetadata> NewTable(std::string location, std::vector<Field> columns,
                               std::span<const PartitionTerm> partitioning);

/// By a column's name, the names that it may have had.
using EarlierNames = std::map<std::string, std::vector<std::string>>;

/// Makes `columns` and `partitioning` current; changes nothing if they already are.
/// At every depth, a field keeps its id if its name is the same and its type is the same or
/// legally wider. So does a column whose name is new and that has an earlier name in the table.
/// Any other field gets a new id, so old files read it as null.
/// A failure leaves `table` as it was. If an earlier spec loses a source column, the commit
/// drops that spec and the snapshots that use it, so it must leave no file under that spec.
Result<void> Evolve(TableMetadata& table, std::vector<Field> columns,
                    std::span<const PartitionTerm> partitioning, const EarlierNames& renamed = {});

/// Makes one of the table's schemas current again. If the default spec or sort order needs a
/// column that it lacks, the table becomes unpartitioned or unsorted.
void RestoreSchema(TableMetadata& table, int schema_id);

/// The id of the table's spec with no fields, which is added if missing. The default spec stays.
int UnpartitionedSpecId(TableMetadata& table);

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
