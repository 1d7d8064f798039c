#pragma once

#include <string>

#include "base/result.h"
#include "stages/silver/plan.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::silver {

/// The plan of a table whose inputs are in the lake.
Result<Plan> PlanFromLake(const step::Context& context, const project::SilverSpec& spec);

/// Binds the table's SQL without reading a row, and gives its plan.
Result<Plan> Check(const step::Context& context, const project::SilverSpec& spec,
                   const ColumnsOf& columns_of);

/// What `Refresh` would do if its inputs, which must exist, stayed as they are. Writes nothing.
Result<step::Work> PlanRefresh(const step::Context& context, const project::SilverSpec& spec);

/// Brings the table, its quarantine, state and links up to date in one transaction. Given a
/// `replay_reason` it rebuilds them, but unlike a full refresh carries over the rows that have
/// outlived their records.
Result<void> Refresh(const step::Context& context, const project::SilverSpec& spec,
                     step::Outcome& outcome, const std::string& replay_reason = "");

/// Indexes the table's new files now, so that the next run finds them ready.
Result<void> UpdateIndexes(const step::Context& context, const project::SilverSpec& spec);

}  // namespace podium::silver
