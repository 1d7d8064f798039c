#pragma once

// The steps of an erasure, in order. Only the first needs the ids; the others work from hashes.

#include <functional>

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Adds to `erasure.forgotten` what makes `ForgottenFilter` claim every bronze row that is to go.
/// Those are the people's own rows, unreadable rows of which they are plainly the user, and rows
/// that are no one's and in which a distinctive id occurs. Writes nothing.
Result<void> SearchForPeople(Erasure& erasure);

/// Takes their rows out of each source, in one commit with the silver tables that were made from it
/// and their companions. Each table that loses rows is left so that a run replays it.
Result<void> EraseSourcesAndSilver(Erasure& erasure);

/// Runs each node for which `may_run` holds, over the published rows of its inputs, and gives their
/// reports. Every other table goes to `EraseFromStaleTable`.
Result<std::vector<TableReport>> Rebuild(
    Erasure& erasure, const std::function<Result<bool>(const project::Node&)>& may_run,
    Observer& observer);

/// Takes what came from their records out of a table that is blocked, held, failing or no longer
/// declared. No newer data gets in. A feature group's realtime table stands for all of its tables.
Result<void> EraseFromStaleTable(Erasure& erasure, const lake::TableName& name);

/// A failure's message can quote a row. So the run log loses those that mention an id, and all
/// from before `start`: they may quote a row that no table has any more.
Result<void> EraseMessages(Erasure& erasure, Micros start);

/// Leaves each of the session's tables with one snapshot, and removes every file that may hold a
/// row which is not in it, from the lake and from `.podium`.
Result<void> PurgeAll(Session& session, Receipt& receipt);

}  // namespace podium::operations
