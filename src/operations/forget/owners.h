#pragma once

#include <string>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "stages/step/context.h"

namespace podium::operations {

/// A parenthesised query, with positions, for a source's rows. Those that `retain` has left in
/// quarantine alone are among them, at negative positions.
Result<std::string> RawRecords(const step::Context& context, const lake::Table& source);

/// The table with only what judging a record takes, so that it binds whatever other tables are
/// missing.
project::SilverSpec Bare(project::SilverSpec table);

/// For `step::Context::users_of`.
Result<std::string> UsersOf(const step::Context& context, const project::SilverSpec& table,
                            const std::string& rows);

/// Whose each of those rows is, by the rules of one silver table. Unlike silver, it speaks of every
/// row: duplicate, filtered, quarantined, excluded or not yet read.
struct Owners {
  sql::TempTable rows;       ///< (_position, owner), for the rows that have one.
  sql::TempTable links;      ///< (device, owner).
  sql::TempTable last_seen;  ///< (device, seen), by the events that are not dated in the future.
};

/// `table` has a `person`. Ids are text.
Result<Owners> FindOwners(const step::Context& context, const project::SilverSpec& table,
                          const lake::Table& source);

}  // namespace podium::operations
