#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "stages/models/plan/plan.h"
#include "stages/step/context.h"
#include "tables/state/keyed_state.h"

namespace podium::models {

/// What one build or update of a model works with. Relations that are made in it end with it.
class Workspace {
 public:
  /// Without `state`, which must otherwise outlive this, a build keeps none.
  Workspace(const step::Context& given_context, const Plan& given_plan,
            lake::KeyedState* given_state);

  /// From now on, fails any work beyond that of reading this many rows.
  void LimitCost(int64_t rows) { budget_ = rows; }

  /// Counts the work of reading `rows`. Past the limit it fails, and `why_costly` is `what`.
  [[nodiscard]] Result<void> Spend(int64_t rows, const std::string& what);

  /// Says that a rebuild would be cheaper, and fails.
  [[nodiscard]] std::unexpected<Error> GiveUp(const std::string& why);
  [[nodiscard]] const std::string& why_costly() const { return why_costly_; }

  struct Kept {
    sql::Relation rows;
    int64_t count = 0;
  };

  /// Computes `rows` now, and once.
  [[nodiscard]] Result<Kept> Keep(const sql::Relation& rows);

  const step::Context& context;
  const Plan& plan;
  lake::KeyedState* const state;
  const std::string now;  ///< The run's clock, as SQL.

 private:
  std::vector<sql::TempTable> tables_;
  std::optional<int64_t> budget_;
  std::string why_costly_;
};

/// The rows of all the plan's tables.
Result<int64_t> CountInputRows(const step::Context& context, const Plan& plan);

}  // namespace podium::models
