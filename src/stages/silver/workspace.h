#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "stages/silver/keys/state.h"
#include "stages/silver/plan.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::silver {

/// A table that a refresh changes.
struct Target {
  std::unique_ptr<lake::TableWriter> writer;  ///< Null if the plan needs no such table.
  std::vector<sql::Column> columns;
};

/// What the steps of one refresh share. A rebuild takes the same steps as an update; its targets
/// just start with no rows.
class Workspace {
 public:
  Workspace(const step::Context& run, const Plan& bound, step::Outcome& report)
      : context(run), plan(bound), outcome(report) {}

  /// Computes `query` once, and names its rows for as long as the workspace lasts.
  Result<std::string> Keep(std::string_view stem, const std::string& query);

  /// A relation of the target's earlier rows, with positions, that match a row of `wanted` in
  /// `columns`. If there are no earlier rows, `wanted` is not even computed.
  [[nodiscard]] Result<std::string> Find(const Target& target,
                                         const std::vector<std::string>& columns,
                                         const std::string& wanted) const;

  /// Likewise for the table, by its key. The rows have their base columns, with the user as sent.
  [[nodiscard]] Result<std::string> FindByKey(const std::string& wanted) const;

  /// Adds rows to a target. The columns that `query` lacks are null.
  static Result<int64_t> Append(Target& target, const std::string& query);

  const step::Context& context;
  const Plan& plan;
  step::Outcome& outcome;

  Target table;
  Target quarantine;
  Target state;
  Target links;  ///< See `LinkColumns`.
  StateKinds kinds;

  /// The temporary table of `Judge::query`.
  std::string judged;

 private:
  std::vector<sql::TempTable> kept_;
};

/// What the new bronze rows do to the table, before identity and enrichment. All are relations.
struct Resolution {
  std::string fresh;  ///< The rows to add, with the plan's base columns.
  /// The earlier rows that go: their positions and, if any can go from a table with identity,
  /// their anonymous id and `kSentUser`.
  std::string removed;
  /// The rows that now stand for the keys of the judged rows, with the state's columns less
  /// `_kind`.
  std::string standing;
  /// If the state has keys, those of its rows that they replace.
  std::string replaced_keys;
};

/// A select list that takes a stored row back to its base columns, with the user as sent.
std::string AsSent(const Plan& plan);

/// The key's columns in the stored table, where a stitched user is not the one that was sent.
std::vector<std::string> StoredKey(const project::SilverSpec& spec);

/// `names` without repeats, in their order.
std::vector<std::string> Distinct(std::initializer_list<std::vector<std::string>> names);

}  // namespace podium::silver
