#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/data_file.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

struct ScanTask {
  std::shared_ptr<const DataFile> file;
  std::vector<size_t> deletes;  ///< Those of `ScanPlan::delete_files` that may apply to it.
};

/// The live files of a snapshot.
struct ScanPlan {
  std::vector<ScanTask> tasks;  ///< Oldest first, then by path.
  std::vector<DataFile> delete_files;
};

/// A null `snapshot` is the empty table. Encrypted files are kUnsupported.
Result<ScanPlan> PlanScan(storage::ObjectStore& store, const TableMetadata& table,
                          const Snapshot* snapshot);

}  // namespace podium::iceberg
