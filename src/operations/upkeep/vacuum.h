#pragma once

#include <vector>

#include "base/result.h"
#include "operations/upkeep/expiry.h"
#include "operations/upkeep/garbage.h"
#include "stages/step/context.h"

namespace podium::upkeep {

struct VacuumOptions {
  Micros retain = kDefaultSnapshotAge;  ///< How far back time travel must go on working.
  bool apply = false;                   ///< Otherwise nothing is written.
};

/// What vacuum removed from one table, or would.
struct Vacuumed {
  lake::TableName name;
  int64_t rows = 0;  ///< Past the table's `retain`.
  int64_t snapshots = 0;
  StoredFiles files;
  int64_t files_waiting = 0;  ///< Unused, but a reader or a writer may still need them.
  std::optional<Error> error;
};

/// The published rows that the table's `retain` would drop now.
Result<int64_t> CountOldRows(const step::Context& context, const lake::TableName& name);

/// Drops those of a bronze table. Silver's and gold's go in a run, through the table's checks.
Result<int64_t> DropOldRecords(const step::Context& context, const lake::TableName& source);

/// One entry per table that Podium made. A table that fails does not stop the others. Of rows, it
/// removes only bronze's.
Result<std::vector<Vacuumed>> Vacuum(const step::Context& context, const VacuumOptions& options);

/// For a full disk, where not even an expiry can be committed: removes the files that `Vacuum`
/// would remove after it, and writes nothing. The lake is local, and the caller holds its lock.
std::map<lake::TableName, StoredFiles> MakeRoom(const step::Context& context,
                                                const VacuumOptions& options);

/// Leaves the table with one snapshot, and with no trace of any row that is not in it: no deleted
/// row, old statistic, old schema, tag, branch or unused file. It waits for no reader or writer.
Result<void> Purge(lake::Lake& lake, const lake::TableName& name);

}  // namespace podium::upkeep
