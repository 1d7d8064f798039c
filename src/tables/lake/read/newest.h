#pragma once

// A table's latest times, from the files whose bounds allow them. A time is a date or a timestamp,
// in microseconds; null and infinity are none.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// Gets some files and the latest time that any other may have, and says whether they are enough.
using NewestReader = std::function<Result<bool>(const Slices& files, Micros unread)>;

/// Calls `read` with ever more of the `slices` that may have a time up to `until`, latest first,
/// until it has enough or all. It begins with at least `rows` rows, and is not called for none.
Result<void> ReadNewestFirst(const iceberg::TableMetadata& table, const Slices& slices,
                             const std::string& column, Micros until, int64_t rows,
                             const NewestReader& read);

/// The `count` latest times up to `until` among `slices`, latest first, with repeats.
Result<std::vector<Micros>> NewestTimes(Services services, const iceberg::TableMetadata& table,
                                        const Slices& slices, const std::string& column,
                                        Micros until, int64_t count);

/// The latest one in a table.
Result<std::optional<Micros>> NewestTime(const Table& table, const std::string& column,
                                         Micros until);

}  // namespace podium::lake
