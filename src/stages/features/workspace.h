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
#include "tables/iceberg/filter.h"
#include "tables/state/record_index.h"

namespace podium::features {

using sql::Relation;
using step::IsAmong;

/// The `rows` for which `predicate` holds, or all of them if it is empty.
Relation Where(const Relation& rows, const std::string& predicate);

/// No relation if there are no queries.
Relation UnionAll(const std::vector<std::string>& queries);

/// A predicate: whether some row of `rows` has `value` in `column`. Empty if there is no relation.
std::string IsIn(const std::string& value, const std::string& column, const Relation& rows);

/// Picks the rows whose `column` equals `value` in some row of `rows`. Null equals nothing.
struct Among {
  std::string column;
  Relation rows;      ///< No relation picks every row.
  std::string value;  ///< SQL over `rows`.
  bool compares_text = false;

  /// Those whose `column`, as text, is the `_entity` of one of `entities`.
  static Among Entities(std::string column, Relation entities) {
    return {std::move(column), std::move(entities), "_entity", true};
  }

  [[nodiscard]] bool IsAll() const { return rows.empty(); }

  /// Empty for every row.
  [[nodiscard]] std::string Predicate() const;

  /// The values, with the name and type that the column has in `table`.
  [[nodiscard]] Relation KeysIn(const lake::Table& table) const;
};

/// A predicate: whether the row's `key` hashes as that of some row of `keys` does.
std::string HasKeyIn(const std::vector<std::string>& key, const Relation& keys);

/// SQL for the time after which a row has been received: a run's clock includes what it receives.
/// Null if bronze has dropped the record and nothing else tells.
inline constexpr const char* kReceived = "epoch_us(_received_at) - 1";

/// What the steps of one group's work share.
class Workspace {
 public:
  Workspace(const step::Context& run, const Plan& bound) : context(run), plan(bound) {}

  /// One that reads the group's inputs at the versions that `done` records, which must still be
  /// kept.
  [[nodiscard]] Workspace AsOf(const step::Checkpoint& done) const;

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

  /// An input's rows, less the files in which none passes `filter`. No relation if none is left.
  [[nodiscard]] Result<Relation> ScanMatching(const lake::Table& table,
                                              const iceberg::Filter& filter) const;

  /// The wanted rows of an input, by index if it `UsesIndexes`.
  [[nodiscard]] Result<Relation> Find(const lake::TableName& name, const Among& wanted) const;

  /// Likewise in one version of any table, with positions.
  [[nodiscard]] Result<Relation> FindStored(const lake::Table& table, const Among& wanted) const;

  /// The rows of an input whose `key` is that of a row of `keys`, and perhaps a few other keys'.
  /// Nulls match each other.
  [[nodiscard]] Result<Relation> FindKeys(const lake::TableName& name,
                                          const std::vector<std::string>& key,
                                          const Relation& keys) const;

  [[nodiscard]] bool UsesIndexes() const {
    return is_writer && executor().capabilities().uses_local_caches;
  }

  [[nodiscard]] lake::RecordIndex Index(const lake::Table& table,
                                        const std::vector<std::string>& key) const {
    return {context.index_folder, table, key};
  }

  /// The plan of a table whose log will be read. An error if the table has yet to keep one.
  Result<const silver::Plan*> PlanOfLogged(const project::SilverSpec& table);

  /// SQL for the time after which a row with `_received_at` counts, if it is dated `time`.
  [[nodiscard]] std::string KnownAfter(const std::string& time) const;

  const step::Context& context;
  const Plan& plan;
  bool known_at = false;   ///< Whether rows count only once they have been received.
  bool is_writer = false;  ///< Whether it holds the lake's lock, without which it has no index.

 private:
  [[nodiscard]] Result<lake::Slices> LiveRows(const lake::Table& table) const;

  /// `found` are the rows of `table` that `is_wanted` picks. Gives those that it picked at `done_`.
  [[nodiscard]] Result<Relation> Rewind(const lake::Table& table, const Relation& found,
                                        const std::string& is_wanted) const;

  const step::Checkpoint* done_ = nullptr;
  std::map<std::string, sql::TempTable> kept_;  ///< By name.
  std::map<lake::TableName, silver::Plan> logged_;
};

}  // namespace podium::features
