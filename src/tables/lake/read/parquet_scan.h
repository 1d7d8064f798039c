#pragma once

// The SQL that reads Parquet files as a table's columns. It does not check them for damage.

#include <string>

#include "base/result.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// As DuckDB writes them.
inline constexpr int64_t kRowGroupRows = 122'880;

Result<sql::Relation> ParquetScanSql(Services services, const iceberg::Schema& schema,
                                     const Slices& slices, Positions positions);

/// A query for every row of the slice's file: its number, and then the columns. It names nothing
/// but the file, so any connection can run it.
Result<std::string> NumberedRowsSql(Services services, const iceberg::Schema& schema,
                                    const Slice& slice);

}  // namespace podium::lake
