#pragma once

// A check's result from what changed since its last verdict, where its shape proves that the other
// rows fare as they did. A failure that would block the table is left to a run on all rows.

#include <optional>
#include <string>

#include "base/result.h"
#include "stages/step/checks/verdicts.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::step {

/// Before a table's name, a property: its version when this table's checks last read it.
inline constexpr const char* kCheckedAgainstPrefix = "podium.checked-against.";

/// Gives the engine some of the writer's rows under the table's name, with their declared types.
Result<void> ExposeStaged(const lake::TableWriter& table, const lake::Slices& rows);

/// `verdict` is that on `table.base()`, whose columns stay, and is brought up to date. The check
/// reads no other staged table. Nothing if it must run on all rows.
Result<std::optional<CheckResult>> Recheck(const Context& context, const project::Check& check,
                                           const lake::TableWriter& table, bool has_excused_rows,
                                           Verdict& verdict);

}  // namespace podium::step
