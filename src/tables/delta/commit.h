#pragma once

#include <string>

#include "base/result.h"
#include "tables/delta/actions.h"
#include "tables/delta/vectors.h"
#include "tables/lake/table.h"

namespace podium::formats::delta {

/// The actions, one to a line, that turn `shown` into the table's current snapshot. The new
/// deletion vectors that they name go into `vectors`.
Result<std::string> CommitActions(const State& shown, const lake::Table& table,
                                  const std::string& stamp, bool changes_rows, VectorFile& vectors);

}  // namespace podium::formats::delta
