#pragma once

// Where a group learns which users have been seen on which devices.

#include <optional>
#include <string>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The source's log, if the group needs the links of rows that `where` or `retain` has left out.
std::optional<lake::TableName> DroppedLinksTable(const Plan& plan);

/// The source's table of links, if `retain` lets a link be added or removed without its event.
std::optional<lake::TableName> RetainedLinksTable(const Plan& plan);

/// These give the links in rows of those two tables, with `_device`, `_user` and `_time`.
Relation DroppedLinksIn(const Plan& plan, const Relation& rows);
Relation LinksIn(const Relation& rows);

/// Each `_device` and `_user` that are linked as of any time, with repeats. Unless the source
/// replaces rows, also the `_time` of the link, which then counts from `_from` until `_until`.
Result<Relation> EverLinked(const Workspace& work);

/// Those of the `_device`s in `devices`, and of the users among the `_entity`s in `entities`; all
/// for no relation.
Result<Relation> LinksOfDevices(const Workspace& work, const Relation& devices);
Result<Relation> LinksOfUsers(const Workspace& work, const Relation& entities);

/// Where those are found: the source's links, or its log if it replaces rows.
struct LinkColumns {
  lake::TableName table;
  std::string device;
  std::string user;
};
LinkColumns LinkColumnsOf(const project::SilverSpec& source);

/// Picks the source's rows, or its log's, that are on one of the `_device`s in `devices`.
Among OnDevices(const Plan& plan, const Relation& devices);

/// The dropped links that the clock passes on its way from `earlier` to `later`. No relation if
/// there can be none.
Result<Relation> DroppedLinksBetween(const Workspace& work, Micros earlier, Micros later);

/// The source's columns that `Logins` reads.
std::vector<std::string> LoginColumns(const Plan& plan);

/// Those of `events` that have both ids, and the dropped links of `devices` or, for no relation, of
/// all: `_device`, `_user`, `_time`, `_from`, `_until` and `tie`. `events` have those three times.
Result<Relation> Logins(const Workspace& work, const Relation& events, const Relation& devices);

}  // namespace podium::features
