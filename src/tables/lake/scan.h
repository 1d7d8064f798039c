#pragma once

#include <map>
#include <span>
#include <string>

#include "base/result.h"
#include "io/sql/engine.h"
#include "io/storage/object_store.h"
#include "tables/lake/slice.h"

namespace podium::lake {

/// What reading and writing tables takes. Both outlive whatever is given them.
struct Services {
  sql::Engine& engine;
  storage::ObjectStore& store;
  std::string_view local_folder;  ///< The lake's, for notes on this machine. Empty keeps none.
  std::string_view index_folder;  ///< See `Address`.
};

enum class Positions { kOmit, kInclude };

/// The rows of `slices`. Columns are matched by field id.
Result<sql::Relation> ScanSql(Services services, const iceberg::Schema& schema,
                              const Slices& slices, Positions positions = Positions::kOmit);

/// Likewise, but whatever the executor, the relation reads the files itself.
Result<sql::Relation> ScanFilesSql(Services services, const iceberg::Schema& schema,
                                   const Slices& slices, Positions positions);

/// The files of `slices`, as a list for `read_parquet` and its like.
std::string FileListSql(const storage::ObjectStore& store, std::span<const Slice> slices);

/// Rows by the number of their file.
using RowsByFile = std::map<uint32_t, RowSet>;

/// Adds the rows whose `kPosition` the query gives, and counts them.
Result<int64_t> ReadPositions(sql::Engine& engine, const std::string& query, RowsByFile& rows);

}  // namespace podium::lake
