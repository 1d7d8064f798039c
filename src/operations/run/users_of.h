#pragma once

// Whose a bronze record is, by a silver table's own SQL.

#include <string>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::operations {

/// The table with only what judging a record takes, so that it binds whatever other tables are
/// missing.
project::SilverSpec ForJudging(project::SilverSpec table);

/// An expression over a judged row.
std::string UserOfJudgedRow(const project::Project& project, const project::SilverSpec& table);

/// A query for (_position, _user). Bronze needs it to keep erased people out.
Result<std::string> UsersOfRecords(const step::Context& context, const project::SilverSpec& table,
                                   const sql::Relation& records);

}  // namespace podium::operations
