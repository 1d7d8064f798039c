#pragma once

// A key's versions are its rows of kind `version` and `delete` in `state.NAME`, in the order of
// `order_by` and then of arrival. The last is the winner. Where the first arrival wins, that is the
// only one. `_received_at` is null if bronze had dropped the record before the table kept versions.

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// An error if the stored table does not keep all versions yet.
Result<void> RequireVersions(const step::Context& context, const project::SilverSpec& spec);

/// Stages the valid judged rows as versions, except those that repeat the version before them.
/// Gives all versions of their keys, with `_is_new`.
Result<sql::Relation> LogVersions(Workspace& work);

}  // namespace podium::silver
