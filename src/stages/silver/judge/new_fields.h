#pragma once

// Source fields that no column reads, and what `on_new_field` does about them.

#include <map>
#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"
#include "stages/step/outcome.h"
#include "tables/lake/table.h"

namespace podium::silver {

using UnreadFields = std::map<std::string, values::UnreadField>;

/// The table property that lists them.
inline constexpr const char* kUnreadFieldsProperty = "podium.unread-fields";

/// Those that a table, which may be null, has met.
UnreadFields StoredUnreadFields(const lake::Table* table);
std::string SerializeUnreadFields(const UnreadFields& fields);

/// Whether `field` is `path`, or lies below it.
bool Covers(const std::string& path, const std::string& field);

/// `ignore_fields`, and the source's own paths.
std::vector<std::string> IgnoredPaths(const Plan& plan);

/// `found` without the fields that those cover.
UnreadFields WithoutIgnored(const Plan& plan, UnreadFields found);

/// Fields that an earlier definition left unread, without those that `plan` reads or ignores.
UnreadFields StillUnread(const Plan& plan, UnreadFields fields);

/// Adds to `rounded`, as strings, the fields whose added `double` column may have rounded an
/// integer among the judged rows. Says whether there were any.
Result<bool> FindRoundedFields(Workspace& work, UnreadFields& rounded);

/// Tells of the fields in `found` that are not in `known`. Under `fail`, any in `found` is a
/// kCheckFailed error.
Result<void> ReportNewFields(const Plan& plan, const UnreadFields& known, const UnreadFields& found,
                             step::Outcome& outcome);

/// Tells of columns that none of the judged rows fills. If `has_new_fields`, one of `found` may be
/// such a column's field under another name, so all are named; otherwise those that the stored rows
/// fill too often for this to be chance. The targets must be open.
Result<void> ReportEmptyColumns(Workspace& work, const UnreadFields& found, bool has_new_fields);

}  // namespace podium::silver
