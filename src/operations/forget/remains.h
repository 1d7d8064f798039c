#pragma once

// What may remain of erased people, though Podium could reach it. Until it is settled, `forget`
// fails. What only the erasure could tell is marked on the table, since the evidence goes with it.

#include "operations/forget/erasure.h"

namespace podium::operations {

inline constexpr const char* kSettleUnclear = "choose `--unclear keep` or `--unclear erase`";

/// The table may hold or count what came from their records for as long as it keeps these rows.
/// Call it after the revision's last change of rows.
void MarkUnerased(upkeep::Revision& revision, bool is_unerased = true);
bool IsUnerased(const lake::Table& table);

/// A silver table has rows that may have come from their records, which bronze no longer has.
void MarkUntraced(upkeep::Revision& revision, bool is_untraced);
bool IsUntraced(const lake::Table& table);

/// Nothing unless one of those marks still holds for the table.
Result<std::optional<Receipt::Remains>> NotedRemains(const step::Context& context,
                                                     const lake::Table& table);

/// Adds to the receipt where an id is still found: in tables that do not say whether they have a
/// `person`, and in models that have it from something other than a source. In a preview, rows that
/// would go anyway must not count, so it leaves out models and the sources that name people.
Result<void> FindLeftoverIds(Erasure& erasure);

/// The table's name, after `ENVIRONMENT:` if it is in one.
std::string LabelOf(const lake::Lake& lake, const lake::TableName& name);

}  // namespace podium::operations
