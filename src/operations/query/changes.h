#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "tables/lake/time_travel.h"

namespace podium::query {

using lake::Moment;

/// A query for the rows that differ between two moments of a table: `_change`, which is `removed`
/// or `added`, then the columns that it has at `to`. Without `from`, they are those of the last
/// change up to `to`.
Result<std::string> ChangesQuery(const lake::Table& table, std::optional<Moment> from, Moment to);

}  // namespace podium::query
