#pragma once

// Which list an event is owed to. Training and `podium experiments` both go by this.
//
// An event belongs to an impression that showed its item to the same person, as the logins known
// at the time of asking tell, if it follows within the window. Of several, it belongs to the one
// that its `request_id` column names, and otherwise to the latest. An event that names its
// impression may be dated before it, since clocks differ, and the impression may have no person.

#include "io/sql/temp_table.h"
#include "stages/step/context.h"

namespace podium::serving {

inline constexpr Micros kAttributionWindow = kDay;

/// The events that count, and for how long.
struct EventSource {
  project::TableName from;
  project::ColumnRef user;
  project::ColumnRef item;
  std::optional<project::Sql> weight;
  std::optional<project::Sql> goal;  ///< By default, a positive weight.
  Micros window = kAttributionWindow;

  /// Those of `learn`, or else those of the ranking's item group.
  static Result<EventSource> Of(const project::Project& project, const project::RankingSpec& spec);
};

/// All of it is as of just before `context.now`. Times are in microseconds.
struct Attribution {
  /// Nothing if no impression has ever been loaded. It reads only about the newest `most` of them.
  static Result<std::optional<Attribution>> Make(const step::Context& context,
                                                 const EventSource& source,
                                                 std::optional<int64_t> most = {});

  /// The bronze rows that were read.
  sql::Relation records;
  /// Each once, of every ranking: (n, request_id, time, person, ranking, experiment, shares, items,
  /// is_seeded, is_degraded, _batch_id, _sequence). `n` numbers them in order of time.
  sql::TempTable impressions;
  /// Those that meet the goal and belong to one: (n, position, item, person, time, weight).
  sql::TempTable events;
};

}  // namespace podium::serving
