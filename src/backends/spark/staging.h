#pragma once

// Rows pass between Spark and tasks as Parquet files in the lake, so they outlive any executor.
// The files' columns are `c0`, `c1`…, with the types that a table would store.

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "io/sql/type.h"
#include "tables/lake/scan.h"

namespace podium::spark {

struct Part {
  std::string path;  ///< As the engine opens it.
  int64_t rows = 0;
  int shard = 0;
};
using Parts = std::vector<Part>;

/// The folder that holds a folder for each command that is using Spark.
std::string StagingRoot(const storage::ObjectStore& store);

/// Removes the files under `folder` that are older than `before`.
Result<void> RemoveStaged(storage::ObjectStore& store, const std::string& folder, Micros before);

/// Has the engine write the rows of `query` into `folder`. No part is empty.
Result<Parts> StageLocally(lake::Services services, const std::string& query,
                           const std::string& folder);

/// What Spark has written into `folder`, in its order. No part is empty.
Result<Parts> ListParts(lake::Services services, const std::string& folder);

/// A query for the rows of `parts`.
std::string ReadSql(std::span<const Part> parts, const std::vector<sql::Column>& columns,
                    bool in_order = false);

/// A local folder from which the store can adopt files.
Result<std::string> ScratchFor(const storage::ObjectStore& store, const std::string& folder);

}  // namespace podium::spark
