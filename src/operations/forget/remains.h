#pragma once

// What may remain of erased people, though Podium could reach it. Until it is settled, `forget`
// fails. What only the erasure could tell is noted in the table, since the evidence goes with it.

#include <optional>
#include <string>
#include <vector>

#include "operations/forget/forget.h"
#include "operations/upkeep/revision.h"

namespace podium::operations {

/// The table may hold or count what came from their records for as long as it keeps these rows.
/// Call it after the revision's last change of rows.
void NoteToBeMadeAgain(upkeep::Revision& revision);
bool IsToBeMadeAgain(const lake::Table& table);

/// A silver table has rows that may have come from their records, which bronze no longer has.
void NoteUntracedRows(upkeep::Revision& revision);

/// Nothing unless one of those notes still holds for the table.
Result<std::optional<Receipt::Remains>> NotedRemains(const step::Context& context,
                                                     const lake::Table& table);

/// The tables that do not say whether they have a `person`, and that hold one of the ids. In a
/// preview, rows that would go anyway must not count, so it leaves out the sources that name
/// people.
Result<std::vector<Receipt::Remains>> UndeclaredHolders(const step::Context& context,
                                                        const project::Project& readers,
                                                        const ForgetOptions& options);

/// The models that have a row for one of the ids even though they were made again. It came from
/// something other than a source, such as an outside table.
Result<std::vector<Receipt::Unreached>> ModelsThatHoldIds(const step::Context& context,
                                                          const ForgetOptions& options);

/// The table's name, after `ENVIRONMENT:` if it is in one.
std::string LabelOf(const lake::Lake& lake, const lake::TableName& name);

}  // namespace podium::operations
