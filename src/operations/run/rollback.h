#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/run.h"
#include "tables/lake/time_travel.h"

namespace podium::operations {

struct RollbackReport {
  int64_t snapshot_id = 0;
  /// The one that was current, unless it expired with a column that it was partitioned by.
  std::optional<int64_t> undo_snapshot_id;
  std::vector<lake::TableName> tables;  ///< The table, then those that went back with it.
  RunReport downstream;
};

/// Takes a table and those that are committed with it back to a snapshot, in one transaction, and
/// holds them. Then brings what is made from them up to date, at the last run's clock. After an
/// error nothing was rolled back; trouble downstream is in the report.
/// Only a ranking's model needs no `target`: it then goes back by one version.
Result<RollbackReport> Rollback(Session& session, const std::string& table,
                                std::optional<lake::Moment> target, Observer& observer);

/// What a run reports of a node in place of running it; nothing unless it is held.
std::optional<TableReport> ReportIfHeld(lake::Lake& lake, const lake::TableName& node);

/// Ends the holds on these nodes.
Result<void> Resume(const step::Context& context, const TableSet& nodes);

}  // namespace podium::operations
