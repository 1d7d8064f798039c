#pragma once

// A key's versions are its rows of kind `version` and `delete` in `state.NAME`, in the order of
// `order_by` and then of arrival. The last is the one that stands. Where the first arrival wins,
// that is the only one. `_received_at` is null if bronze had dropped the record before the table
// kept versions.

#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Whether the table keeps all versions: it has history, or feature groups must know what it held
/// at an earlier time.
bool KeepsVersions(const project::Project& project, const project::SilverSpec& spec);

/// An error if the stored table does not keep them yet.
Result<void> RequireVersions(const step::Context& context, const project::SilverSpec& spec);

/// Stages the valid judged rows as versions, except those that repeat the version before them.
/// Names all versions of their keys, with `_is_new`.
Result<std::string> LogVersions(Workspace& work);

/// A table property: the rows that batches up to this one replaced may have left the state.
inline constexpr const char* kSettledBatchProperty = "podium.settled-batch";

/// For a table with recent versions only. Once a day, removes those that were replaced longer ago
/// than its source's `retain`.
Result<void> PruneVersions(Workspace& work);

}  // namespace podium::silver
