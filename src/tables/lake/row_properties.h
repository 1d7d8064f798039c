#pragma once

// Table properties that describe the rows, and so must roll back with them. Each snapshot's
// summary holds a copy.

#include "tables/iceberg/commit.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// The time before which `retain` last dropped rows, and `retain` as it then was.
inline constexpr const char* kRetainedFromProperty = "podium.retained-from";
inline constexpr const char* kRetainedForProperty = "podium.retained-for";

/// How many rows a silver table's source had lost to `retain` when the table was last built from
/// scratch.
inline constexpr const char* kBuiltWithoutProperty = "podium.built-without-rows";

/// Copies them from the change's draft into its summary.
void RecordRowProperties(iceberg::TableChange& change);

/// Sets them in `properties` as they were when the rows of `then` were current.
void RestoreRowProperties(const Table& then, iceberg::Properties& properties);

}  // namespace podium::lake
