#pragma once

// Prepared queries, for io/sql only. Queries share a plan if they differ only in which encoded rows
// they read, which functions of the same signatures they call, and the run's clock. A plan cannot
// depend on any of those: encoded rows have no statistics, and the functions are volatile, as is
// one that stands for the clock. It names no table, view or clock function, so nothing makes it
// stale.

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/time.h"
#include "io/sql/function.h"
#include "io/sql/handles.h"

namespace podium::sql {

using UseStatement = std::function<Result<void>(const Prepared&)>;

/// Thread-safe.
class KeptPlans {
 public:
  explicit KeptPlans(Engine& engine);
  ~KeptPlans();

  /// Calls `use` with a statement that does what `sql` does. Nothing if there is none: a query is
  /// prepared when it comes for the second time.
  [[nodiscard]] std::optional<Result<void>> Run(const std::string& sql, const UseStatement& use);

  /// Must see each statement of the engine. DuckDB does not tell a column's collation, so once any
  /// statement has named one, rows that seem alike may need different plans, and none is used.
  void NoteStatement(const std::string& sql);

  void NoteClock(Micros now) { clock_ = now; }

  /// A volatile function whose name will not come again after `EndCycle`.
  void NoteFunction(const std::string& name, std::shared_ptr<RowFunction> function);

  /// Lets go of those functions, and of the plans that have long been idle. None may be running.
  void EndCycle();

 private:
  class Pattern;
  struct Plan;

  std::optional<Pattern> PatternOf(const std::string& sql);
  Plan* Borrow(const Pattern& pattern, bool& is_new);
  Result<void> Prepare(const Pattern& pattern, Plan& plan);

  Engine& engine_;
  std::atomic<Micros> clock_ = 0;
  std::atomic<bool> has_collations_ = false;

  std::mutex mutex_;  ///< Guards what follows.
  std::map<std::string, std::shared_ptr<RowFunction>, std::less<>> functions_;
  std::unordered_set<uint64_t> seen_;
  std::unordered_map<std::string, std::unique_ptr<Plan>> plans_;
};

}  // namespace podium::sql
