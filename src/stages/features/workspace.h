#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/cluster.h"
#include "io/sql/temp_table.h"
#include "stages/features/plan.h"
#include "stages/step/inputs.h"

namespace podium::features {

using step::IsAmong;

/// SQL for the time after which a row has been received: a run's clock includes what it receives.
/// Null if bronze has dropped the record and nothing else tells.
inline constexpr const char* kReceived = "epoch_us(_received_at) - 1";

/// What the steps of one group's work share.
class Workspace {
 public:
  /// With `done`, it scans the group's inputs at the versions that this progress records, which
  /// must still be kept.
  Workspace(const step::Context& run, const Plan& bound, const lake::Progress* done = nullptr)
      : context(run), plan(bound), done_(done) {}

  /// Computes `query` once, and keeps its rows for as long as the workspace lasts.
  struct Kept {
    std::string name;
    int64_t rows = 0;
  };
  Result<Kept> Keep(std::string_view stem, const std::string& query) {
    kept_.push_back(PODIUM_TRY(sql::TempTable::Create(context.engine(), stem, query)));
    return Kept{kept_.back().name(), kept_.back().rows()};
  }

  /// Keeps `query` under a new name, or adds it to the rows that `name` already has.
  Result<void> Gather(std::string& name, const std::string& query) {
    if (!name.empty()) return context.engine().Execute("INSERT INTO " + name + " " + query);
    name = PODIUM_TRY(Keep("values", query)).name;
    return {};
  }

  /// `sql::Shard`, into as many shards as the group's source needs.
  [[nodiscard]] Result<std::string> Shard(const std::string& relation,
                                          const std::string& key) const {
    if (context.engine().cluster() == nullptr) return relation;
    const int64_t rows = PODIUM_TRY(PODIUM_TRY(context.lake.Get(plan.spec.from))->CountRows());
    return sql::Shard(context.engine(), relation, key, rows);
  }

  [[nodiscard]] Result<std::string> Scan(const lake::TableName& name) const;

  /// The plan of a table whose log will be read. An error if the table has yet to keep one.
  Result<const silver::Plan*> PlanOfLogged(const project::SilverSpec& table);

  /// SQL for the time after which a row with `_received_at` counts, if it is dated `time`.
  [[nodiscard]] std::string KnownAfter(const std::string& time) const;

  const step::Context& context;
  const Plan& plan;
  bool known_at = false;  ///< Whether rows count only once they have been received.

 private:
  const lake::Progress* done_;
  std::vector<sql::TempTable> kept_;
  std::map<lake::TableName, silver::Plan> logged_;
};

}  // namespace podium::features
