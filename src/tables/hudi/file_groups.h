#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "tables/hudi/timeline.h"

namespace podium::formats::hudi {

/// The current files of one file group. A key is in one group only.
struct FileGroup {
  storage::StoredFile base;       ///< Its location is empty if there are only logs.
  std::vector<std::string> logs;  ///< Oldest first.
};

/// From a listing of the whole table. `version` is the table's.
Result<std::vector<FileGroup>> FindFileGroups(storage::ObjectStore& store, const std::string& table,
                                              const std::vector<storage::StoredFile>& files,
                                              const Timeline& timeline, int64_t version);

}  // namespace podium::formats::hudi
