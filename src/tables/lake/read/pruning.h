#pragma once

// Leaves files unread by what the manifests say of them. The rows that remain must still be
// filtered. Slices keep their numbers, so positions hold.

#include <optional>
#include <string>

#include "base/time.h"
#include "tables/iceberg/filter.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// Those of `slices` that may have a row that passes `filter`.
Slices Prune(Slices slices, const iceberg::Filter& filter, const iceberg::TableMetadata& table);

/// The table's live rows, less the files in which none passes `filter`.
Result<Slices> SlicesMatching(const Table& table, const iceberg::Filter& filter);

/// `from <= column <= to`, for an integer column, or in microseconds for a date or a timestamp. An
/// end that is absent is open. For a column of another type, or none, any row passes.
iceberg::Filter Between(const iceberg::Schema& schema, const std::string& column,
                        std::optional<int64_t> from, std::optional<int64_t> to);

}  // namespace podium::lake
