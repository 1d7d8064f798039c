#pragma once

#include <string>
#include <vector>

#include "io/sql/engine.h"
#include "tables/iceberg/partition.h"

namespace podium::lake {

/// Stray values must not shatter a table into tiny files. So a row whose time lies outside the
/// years 1900 to 2099, or that would open a partition past the limit, gets this number, and is
/// written under the table's unpartitioned spec. Readers find it there all the same.
inline constexpr int kOverflowPartition = -1;

/// Gives SQL for the number of a row's partition. As that runs it adds each new partition to
/// `found`, at its number; so `found` must outlive the statement.
Result<std::string> NumberPartitions(sql::Engine& engine, const iceberg::PartitionSpec& spec,
                                     const iceberg::Schema& schema, size_t limit,
                                     std::vector<iceberg::Partition>& found);

}  // namespace podium::lake
