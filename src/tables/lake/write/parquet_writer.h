#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "tables/iceberg/data_file.h"

namespace podium::lake {

struct ParquetJob {
  std::string query;  ///< Gives the schema's columns, by name and with their types.
  const iceberg::Schema& schema;
  std::string compression;
  std::string folder;  ///< Local. All that is made in it has a name that starts with `prefix`.
  std::string prefix;
  /// An integer expression over the columns; rows that differ in it go to different files.
  std::string group_by;
  bool many_groups = false;
  bool one_ordered_file = false;
};

struct WrittenFile {
  std::string local_path;
  int group = 0;
  iceberg::DataFile file;  ///< Counts, sizes and bounds; no path or partition yet.
};

/// Writes Parquet files that carry field ids. They are not yet synced. None is empty.
Result<std::vector<WrittenFile>> WriteParquet(sql::Engine& engine, const ParquetJob& job);

/// The size of a row group in memory, which is smaller under a small `memory_limit`.
int64_t MostRowGroupBytes();

}  // namespace podium::lake
