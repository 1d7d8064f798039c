#pragma once

// Refusals of work that would leave a table without rows that its source no longer has. A run that
// accepts the table is not refused.

#include <string>

#include "base/result.h"
#include "stages/silver/backlog.h"

namespace podium::silver {

/// For the rows that `backlog` would skip, or leave behind in an earlier source.
Result<void> RefuseToLoseRows(const step::Context& context, const lake::TableName& name,
                              const Backlog& backlog);

/// An error if `retain` has dropped rows from `source` that came after `last_batch`.
Result<void> CheckCanCatchUp(const step::Context& context, const lake::TableName& name,
                             int64_t last_batch, const lake::Table& source);

/// For rows that have outlived their records and cannot be carried over. `obstacle` may be empty.
std::unexpected<Error> RefuseRebuild(const lake::TableName& name, const Backlog& backlog,
                                     const std::string& obstacle, const std::string& hint);

}  // namespace podium::silver
