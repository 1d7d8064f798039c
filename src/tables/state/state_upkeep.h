#pragma once

// Rows that a `KeyedState` has replaced stay in its files until those are rewritten. They may be
// rows that `retain` has dropped, so upkeep sees to that, also for a state that no longer changes.

#include <string>
#include <vector>

#include "base/time.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// Where a table's `KeyedState` lies under the index folder.
std::string KeyedStateFolder(const std::string& root, const TableName& table);

/// Rewrites the states that have held a replaced row for `age`, and removes any for which that
/// fails. None of them may be open.
void PurgeReplacedState(const std::string& root, const std::vector<TableName>& tables, Micros age);

}  // namespace podium::lake
