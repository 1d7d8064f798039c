#pragma once

// From format version 3 a row has an id, and the sequence number of its last change. Both follow
// from where the row was first written, so a row that moves to another file must take them along.

#include "base/result.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/scan.h"

namespace podium::lake {

inline constexpr const char* kRowId = "_row_id";
inline constexpr const char* kLastUpdated = "_last_updated_sequence_number";

/// `schema`, followed by those two columns.
iceberg::Schema WithLineage(iceberg::Schema schema);

/// Rows that are to be appended again as they are. It has the table's
/// columns and, from format version 3, those two, which `TableWriter::Append` then stores.
Result<sql::Relation> ScanForRewrite(Services services, const iceberg::TableMetadata& table,
                                     Slices slices);

}  // namespace podium::lake
