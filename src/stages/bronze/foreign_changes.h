#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "tables/lake/lake.h"

namespace podium::bronze {

/// An error if another engine has deleted, overwritten or rolled back rows of a bronze table, and
/// no run has accepted that. The tables made from it may hold the last copy of those rows.
Result<void> CheckNoRowsWereRemoved(const lake::Table& table);

/// Commits that the rows which are left are all that the table should have, and gives it.
Result<lake::TablePtr> AcceptRemovedRows(lake::Lake& lake, const project::BronzeSpec& source);

}  // namespace podium::bronze
