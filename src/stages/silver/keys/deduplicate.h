#pragma once

#include "base/result.h"
#include "stages/silver/workspace.h"
#include "tables/state/covering_index.h"

namespace podium::silver {

/// Leaves one row per key, among the judged rows, the table's rows and earlier deletes.
/// Takes the judged rows that lose out of their table.
Result<Resolution> Deduplicate(Workspace& work);

/// The index by which that replaces rows without reading them; nothing if it must read them.
Result<std::optional<lake::CoveringIndex>> OrderIndex(const step::Context& context,
                                                      const Plan& plan, const lake::Table* table);

}  // namespace podium::silver
