#pragma once

// The rule of `retain`. A table's rows are kept for that long before its newest time, so a table
// that gets nothing new loses nothing more. One wrong time or clock must not empty it, so these do
// not count as the newest: a time past the trusted clock, and a stray, which a burst of a few rows
// has and which lies far beyond all others.

#include <optional>
#include <string>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"
#include "tables/lake/slice.h"

namespace podium::step {

/// The time before which rows go, if `newest` is the newest.
Micros Cutoff(Micros newest, Micros retain);

/// The cutoff by a time column of `rows`; nothing if no time counts.
Result<std::optional<Micros>> FindCutoff(const Context& context, const std::string& rows,
                                         const std::string& column, Micros retain);

/// Whether the file's statistics allow a time before `cutoff` in the column.
bool MayHaveTimeBefore(const iceberg::DataFile& file, const iceberg::Field& column, Micros cutoff);

/// Takes the rows that are past a silver or gold table's `retain` out of its next snapshot, added
/// and published ones alike. So the checks judge the drop, and it is committed with the rest.
Result<void> DropOldRows(const Context& context, const project::TableSettings& settings,
                         lake::TableWriter& table, Outcome& outcome);

}  // namespace podium::step
