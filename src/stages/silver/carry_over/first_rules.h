#pragma once

// Release 0.1.0 made silver tables under the first rules. Most come out the same under today's.

#include <optional>

#include "stages/silver/plan.h"
#include "tables/lake/table.h"

namespace podium::silver {

/// Whether the SQL has a TRY, which could then give another row's value.
bool HasTry(const std::optional<project::Sql>& sql);

/// Whether a table that was made by `plan` under the first rules may hold a row that today's rules
/// do not give.
bool MayHaveWrongRows(const Plan& plan, const lake::Table& table);

}  // namespace podium::silver
