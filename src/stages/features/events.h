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
  std::string entities;       ///< A relation with `_entity`, as text. Empty for all.
  std::vector<Micros> times;  ///< In order, and at least one.
  /// From `WithArrivals`, under `known_at` for a source that replaces no rows; otherwise empty.
  std::string arrivals;
  bool at_earlier_times = false;  ///< At any time before the last of `times`, too.
  bool may_use_indexes = false;   ///< Only the lake's writer may.
};

class EventQuery {
 public:
  static Result<std::unique_ptr<EventQuery>> Prepare(Workspace& work, const Scope& scope);

  EventQuery(std::string sql, std::shared_ptr<Owners> owners)
      : sql_(std::move(sql)), owners_(std::move(owners)) {}
  EventQuery(const EventQuery&) = delete;
  EventQuery& operator=(const EventQuery&) = delete;
  ~EventQuery();

  /// For `EventStore::AddEvents`. It may give the events of entities outside the scope too.
  [[nodiscard]] const std::string& sql() const { return sql_; }

 private:
  std::string sql_;
  std::shared_ptr<Owners> owners_;
};

/// Builds the index that finds a person's events, if the group is of people, ahead of its use.
Result<void> UpdateIndexes(const Workspace& work);

/// The source's columns that its events are made from: the user as sent, not as stitched, and the
/// keys that find its copies.
std::vector<std::string> StoredColumns(const Plan& plan);

/// `columns` of `rows` that nothing replaces, with `_time`, `_from`, `_until` and `_is_kept`.
std::string Lasting(const Workspace& work, const std::string& rows,
                    const std::vector<std::string>& columns);

/// A relation of each row that the source has as of any time, with its declared columns.
Result<std::string> EveryRow(Workspace& work);

}  // namespace podium::features
