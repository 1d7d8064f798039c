#pragma once

#include <string>
#include <vector>

#include "io/sql/relation.h"
#include "io/sql/type.h"

namespace podium::sql {

/// Takes a table's place in a query that is planned but never run. It has no statistics, so the
/// optimiser assumes nothing of its rows. In the plan it is a table function whose first parameter
/// and first column are `marker`; `columns` follow.
Relation StandIn(const std::string& marker, const std::vector<Column>& columns);

}  // namespace podium::sql
