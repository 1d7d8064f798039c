#pragma once

// Where a group learns which users have been seen on which devices.

#include <optional>
#include <string>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The table that keeps the links of the rows that the source's `where` filters out or its `retain`
/// drops, if they count.
std::optional<lake::TableName> EventlessLinks(const Plan& plan);

/// The source's table of links, if `retain` lets one come or go without its event.
std::optional<lake::TableName> OutlivingLinks(const Plan& plan);

/// The links among rows of the first, as a query for `_device`, `_user` and `_time` beside their
/// own columns.
std::string EventlessLinksIn(const Plan& plan, const std::string& rows);

/// A relation of each `anonymous_id` and `user_id` that are linked as of any time, with repeats.
Result<std::string> EverLinked(const Workspace& work);

/// The source's columns that `Sightings` reads.
std::vector<std::string> SightingColumns(const Plan& plan);

/// Those of `events` that have both ids, and all eventless links, as a relation of `_device`,
/// `_user`, `_time`, `_from`, `_until` and `_tie`. `events` have those three times.
Result<std::string> Sightings(const Workspace& work, const std::string& events);

}  // namespace podium::features
