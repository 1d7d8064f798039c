#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Whose each of a source's `RawRecords` is, by the rules of one silver table. Unlike silver, it
/// speaks of every record: duplicate, filtered, quarantined, excluded or not yet read.
struct Owners {
  /// (_position, owner, is_certain). A record has a row for each user whose it may be.
  sql::Relation records;
  sql::Relation links;      ///< (device, owner).
  sql::Relation last_seen;  ///< (device, seen), by the events that are not dated in the future.
};

/// `table` has a `person`. Ids are text. The relations last as long as `erasure`.
Result<Owners> FindOwners(Erasure& erasure, const project::SilverSpec& table,
                          const lake::Table& source);

/// Those columns, and no rows.
Owners NoOwners();

}  // namespace podium::operations
