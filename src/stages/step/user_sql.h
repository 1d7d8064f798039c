#pragma once

// Binding what users wrote, so that an error names their file and line.

#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/spec.h"

namespace podium::step {

/// The columns of a query, whose tables the engine already knows.
Result<std::vector<sql::Column>> BindQuery(sql::Engine& engine, const project::Sql& query);

/// The type of an expression over one row that has `columns`.
Result<sql::Type> BindExpression(sql::Engine& engine, const project::Sql& expression,
                                 const std::vector<sql::Column>& columns);

/// Likewise, for an expression that must be true or false.
Result<void> BindPredicate(sql::Engine& engine, const project::Sql& predicate,
                           const std::vector<sql::Column>& columns);

/// The column that a setting names, spelled as in `columns`.
Result<sql::Column> BindColumn(const project::ColumnRef& reference, const project::TableName& table,
                               const std::vector<sql::Column>& columns);

/// Whether the table's checks bind. The engine already knows every table, this one too.
Result<void> BindChecks(sql::Engine& engine, const project::TableSettings& settings);

/// Whether the columns that `partition` and `sort` name exist and suit them, and whether the
/// formats in `publish` can show all columns.
Result<void> BindSettings(const project::TableSettings& settings,
                          const std::vector<sql::Column>& columns);

}  // namespace podium::step
