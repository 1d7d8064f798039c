#pragma once

#include <string>

#include "base/result.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// Makes `space.name` mean the parenthesised `query` in the engine's later statements.
Result<void> DefineView(sql::Engine& engine, const TableName& name, const std::string& query);

/// The table's name in SQL.
std::string QuoteTable(const TableName& name);

}  // namespace podium::lake
