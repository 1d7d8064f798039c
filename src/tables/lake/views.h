#pragma once

#include "base/result.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// Makes `space.name` mean `rows` in the engine's later statements.
Result<void> DefineView(sql::Engine& engine, const TableName& name, const sql::Relation& rows);

/// The table's name in SQL.
sql::Relation QuoteTable(const TableName& name);

}  // namespace podium::lake
