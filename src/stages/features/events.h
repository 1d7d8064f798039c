#pragma once

// A group's source as the events that the sweep takes.

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/owners.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// Which values will be asked for.
struct Scope {
  Relation entities;          ///< Has `_entity`, as text. No relation stands for all.
  std::vector<Micros> times;  ///< In order, and at least one.
  /// From `WithArrivals`, under `known_at` for a source that replaces no rows; otherwise empty.
  Relation arrivals;
  bool at_earlier_times = false;  ///< At any time before the last of `times`, too.
};

struct EventQuery {
  /// For `EventStore::AddEvents`. It may give the events of entities outside the scope too.
  std::string sql;
  /// The function that it calls, if the group follows identity. Clear it once the query has run.
  std::shared_ptr<Owners> owners;
};

Result<EventQuery> PrepareEvents(Workspace& work, const Scope& scope);

/// The source's columns that its events are made from: the user as sent, not as stitched, and the
/// keys that find its copies.
std::vector<std::string> StoredColumns(const Plan& plan);

/// SQL for the entity as text over those columns; for people, the user as sent.
std::string SentEntity(const Plan& plan);

/// The source's `rows` as if nothing replaced them: the select list `columns`, `_time`, `_from`,
/// `_until` and `_is_kept`.
Relation AsEvents(const Workspace& work, const Relation& rows, const std::string& columns = "*");

/// Each wanted row that the source has as of any time, with its declared columns.
Result<Relation> EveryRow(Workspace& work, const Among& wanted);

/// The table that those come from.
lake::TableName TableOfRows(const Plan& plan);

/// Those that have no device, and were sent with a user among the `_entity`s in `entities`.
Result<Relation> RowsWithoutDevice(Workspace& work, const Relation& entities);

/// The index by which that finds them in a `source` that replaces no rows.
lake::RecordIndex IndexWithoutDevice(const Workspace& work, const lake::Table& source);

/// `AsEvents` of those whose time is from `from` up to but not including `until`. No relation if
/// there can be none.
Result<Relation> EventsBetween(Workspace& work, Micros from, Micros until);

}  // namespace podium::features
