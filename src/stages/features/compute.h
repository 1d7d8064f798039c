#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "stages/features/attributes.h"
#include "stages/features/events.h"
#include "stages/features/sweep/sweep_source.h"

namespace podium::features {

/// How much memory the events that are worked on at once may take.
int64_t BudgetBytes(const step::Context& context);

/// The relation that `Pass::Read` gives, from the rows of a `SweepSource` with their attributes.
std::string ValuesSql(const Plan& plan, const std::string& swept);

/// The entities that are in memory at once; on a cluster, all of them.
class Pass {
 public:
  virtual ~Pass() = default;

  /// Runs a statement over their values. `use` gets a relation that it may read once, of the
  /// plan's entity and `values`, with `_at`, `_row` and `_exists`. A row that does not exist has
  /// the empty values.
  [[nodiscard]] virtual Result<void> Read(
      Schedule schedule, const std::function<Result<void>(const std::string&)>& use) const = 0;
};

/// Loads the scope's events, visits them in as many passes as memory needs, and counts them.
/// `requests` is for `EventStore::AddRequests`, or empty. A scope of all entities requests those of
/// the attribute tables too, at `kNever`.
Result<int64_t> Compute(Workspace& work, const Scope& scope, const std::string& requests,
                        const std::function<Result<void>(const Pass&)>& visit);

}  // namespace podium::features
