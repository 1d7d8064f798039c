#pragma once

#include <functional>

#include "base/result.h"
#include "stages/features/attributes.h"
#include "stages/features/events.h"
#include "stages/features/sweep/sweep_source.h"

namespace podium::features {

/// The values that a `Pass` gives, from the rows of a `SweepSource` with their attributes.
Relation ValuesOf(const Plan& plan, const Relation& swept);

/// May read `values` once. They have the plan's entity and `values`, with `_at`, `_row` and
/// `_exists`. A row that does not exist has the empty values.
using ValuesReader = std::function<Result<void>(const Relation& values)>;

/// Sweeps the entities that are in memory at once; if the executor has tasks, all of them.
using Pass = std::function<Result<void>(Schedule schedule, const ValuesReader& read)>;

/// Loads the scope's events, visits them in as many passes as memory needs, and counts them.
/// `requests` are for `EventStore::AddRequests`, or no relation. A scope of all entities requests
/// those of the attribute tables too, at `kNever`.
Result<int64_t> Compute(Workspace& work, const Scope& scope, const Relation& requests,
                        const std::function<Result<void>(const Pass&)>& visit);

}  // namespace podium::features
