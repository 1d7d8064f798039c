#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/executor.h"
#include "io/sql/temp_table.h"
#include "stages/features/plan.h"
#include "stages/step/checkpoint.h"
#include "stages/step/inputs.h"

namespace podium::features {

using sql::Relation;
using step::IsAmong;

/// The `rows` for which `predicate` holds, or all of them if it is empty.
Relation Where(const Relation& rows, const std::string& predicate);

/// No relation if there are no queries.
Relation UnionAll(const std::vector<std::string>& queries);

/// A predicate: whether some row of `rows` has `value` in `column`. Empty if there is no relation.
std::string IsIn(const std::string& value, const std::string& column, const Relation& rows);

/// SQL for the time after which a row has been received: a run's clock includes what it receives.
/// Null if bronze has dropped the record and nothing else tells.
inline constexpr const char* kReceived = "epoch_us(_received_at) - 1";

/// What the steps of one group's work share.
class Workspace {
 public:
  /// With `done`, it scans the group's inputs at the versions that this checkpoint records, which
  /// must still be kept.
  Workspace(const step::Context& run, const Plan& bound, const step::Checkpoint* done = nullptr)
      : context(run), plan(bound), done_(done) {}

  [[nodiscard]] sql::Executor& executor() const { return context.engine().executor(); }

  /// Computes `query` once, and keeps its rows for as long as the workspace lasts.
  Result<Relation> Keep(std::string_view stem, const std::string& query);
  Result<Relation> Keep(std::string_view stem, const Relation& rows) {
    return Keep(stem, rows.SelectAll());
  }

  /// The number of rows that `Keep` kept; 0 for no relation.
  [[nodiscard]] int64_t Count(const Relation& kept) const;

  /// Adds the rows of `query` to `table`, which it creates if that is no relation yet.
  Result<void> Gather(Relation& table, const std::string& query);

  [[nodiscard]] Result<bool> Exists(const Relation& rows) const;
  [[nodiscard]] Result<int64_t> CountWhere(const Relation& rows,
                                           const std::string& predicate) const;

  /// Into as many shards as the group's source needs.
  [[nodiscard]] Result<Relation> Shard(const Relation& rows, const std::string& key) const;

  [[nodiscard]] Result<Relation> Scan(const lake::TableName& name) const;

  /// The plan of a table whose log will be read. An error if the table has yet to keep one.
  Result<const silver::Plan*> PlanOfLogged(const project::SilverSpec& table);

  /// SQL for the time after which a row with `_received_at` counts, if it is dated `time`.
  [[nodiscard]] std::string KnownAfter(const std::string& time) const;

  const step::Context& context;
  const Plan& plan;
  bool known_at = false;  ///< Whether rows count only once they have been received.

 private:
  const step::Checkpoint* done_;
  std::map<std::string, sql::TempTable> kept_;  ///< By name.
  std::map<lake::TableName, silver::Plan> logged_;
};

}  // namespace podium::features
