#pragma once

// A plan's rows from all of its inputs.

#include <functional>
#include <string>
#include <vector>

#include "io/sql/type.h"
#include "stages/models/update/workspace.h"

namespace podium::models {

/// As one statement without state, over what `rows_of` gives for each table.
Result<sql::Relation> ComposeRows(
    const Plan& plan, const std::string& clock,
    const std::function<Result<sql::Relation>(const lake::TableName&)>& rows_of);

/// Likewise from the lake, loading the workspace's empty state if it has one. It gives up if the
/// rows show that updates would not be worth their state.
Result<sql::Relation> BuildRows(Workspace& work);

/// Rows of the plan's root as the model's `columns`, and if `is_sorted` in its order.
sql::Relation AsModelRows(const Plan& plan, const sql::Relation& rows,
                          const std::vector<sql::Column>& columns, bool is_sorted);

}  // namespace podium::models
