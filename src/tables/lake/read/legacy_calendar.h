#pragma once

// Before version 3, and since then on request, Spark counts the days before 15 October 1582 by the
// Julian calendar. Parquet's own calendar is the Gregorian one throughout.

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::lake {

/// What a Parquet file has in Spark's legacy calendar.
struct LegacyCalendar {
  bool dates = false;
  bool instants = false;
  bool has_int96 = false;  ///< The engine reads such instants as having no zone.
  bool is_utc = true;      ///< Whether its writer's zone was UTC, or is not recorded.

  auto operator<=>(const LegacyCalendar&) const = default;
};

/// By path, for those of the files that use that calendar.
Result<std::map<std::string, LegacyCalendar>> FindLegacyCalendars(
    sql::Engine& engine, const std::vector<std::string>& paths);

/// An expression that gives `value` the dates that its writer meant. It raises an error for an
/// instant before 1900 in another zone, whose offset Spark's two calendars disagree on.
std::string Rebased(const std::string& value, const sql::Type& type, const LegacyCalendar& calendar,
                    int depth = 0);

}  // namespace podium::lake
