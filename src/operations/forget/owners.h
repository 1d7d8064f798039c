#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Whose each of the sources' `RawRecords` is, by the rules of their silver tables. Unlike silver,
/// it speaks of every record: duplicate, filtered, quarantined, excluded or not yet read. Ids are
/// text.
struct Owners {
  /// (source, _position, owner, is_certain). A record has a row for each user whose it may be.
  sql::Relation records;
  /// (device, owner, seen): the users who signed in on each device and, with a null `owner`, the
  /// time of its last event that is not dated in the future.
  sql::Relation devices;
  /// (source, _position, _data): `AsRecord` of the versions with no user that only a
  /// state still has. `records` speaks of them too.
  sql::Relation dropped;
};

Result<Owners> FindOwners(Erasure& erasure);

}  // namespace podium::operations
