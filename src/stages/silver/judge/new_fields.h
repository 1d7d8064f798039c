#pragma once

// Source fields that no column reads, and what `on_new_field` does about them.

#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// The table property that lists them.
inline constexpr const char* kUnreadFieldsProperty = "podium.unread-fields";

/// Those that a table, which may be null, has met.
UnreadFields StoredUnreadFields(const lake::Table* table);
std::string SerializeUnreadFields(const UnreadFields& fields);

/// Whether `field` is one of `paths`, or lies below one.
bool IsCovered(const std::string& field, const std::vector<std::string>& paths);

/// `ignore_fields`, and the source's own paths.
std::vector<std::string> IgnoredPaths(const Plan& plan);

/// `found` without the fields that those cover.
UnreadFields WithoutIgnored(const Plan& plan, UnreadFields found);

/// What the tries at one refresh have learned of the fields that no column reads.
struct FieldSearch {
  UnreadFields known;    ///< Before the refresh.
  UnreadFields fields;   ///< What the next plan is made from.
  UnreadFields rounded;  ///< See `FindRounded`.

  /// Takes in those `found` in all records, or else in some: those after `last_batch`, if it is
  /// given. Says whether `fields` got other paths or types.
  bool Update(const Plan& plan, const UnreadFields& found, bool reads_all,
              std::optional<int64_t> last_batch);

  /// Makes strings of the fields whose added `double` column may have rounded an integer among the
  /// judged rows. Says whether there were any.
  Result<bool> FindRounded(const Workspace& work);
};

/// Tells of the fields in `found` that are not in `known`. Under `fail`, any in `found` is a
/// kCheckFailed error.
Result<void> ReportNewFields(const Plan& plan, const UnreadFields& known, const UnreadFields& found,
                             step::Outcome& outcome);

/// Tells of columns that none of the judged rows fills. If `has_new_fields`, one of `found` may be
/// such a column's field under another name, so all are named; otherwise those that the stored rows
/// fill too often for this to be chance. The writers must be open.
Result<void> ReportEmptyColumns(Workspace& work, const UnreadFields& found, bool has_new_fields);

}  // namespace podium::silver
