#pragma once

// A record that has left bronze was either dropped by `retain`, and its silver row stays, or was
// withdrawn, and its row goes: a half-written line that was completed, what another engine deleted,
// or what `exclude` has come to name. Bronze's earlier snapshots tell which.

#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// The entry of a table's progress that holds `CountRecords` of the source as it was read.
inline constexpr const char* kRecordsKey = "records";

/// Counts its rows, and those that `retain` has dropped.
Result<int64_t> CountRecords(const lake::Table& source);

struct Withdrawn {
  /// A relation with the bronze columns. A record that was corrected is there as it was before.
  std::string records;
  /// A predicate on bronze rows: those that `exclude` names now and did not then.
  std::string is_newly_excluded;
  /// Why there may be more of them; empty if these are all.
  std::string doubt;
};

/// Since a table read `source` as far as `done`, with the settings `then`.
Result<Withdrawn> FindWithdrawn(Workspace& work, const lake::Table& source,
                                const lake::Progress& done, const project::BronzeSpec& then);

}  // namespace podium::silver
