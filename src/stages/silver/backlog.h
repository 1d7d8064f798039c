#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "stages/bronze/table.h"
#include "stages/silver/keys/state.h"
#include "stages/silver/plan.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"
#include "tables/lake/changes.h"

namespace podium::silver {

/// What a silver table has not yet taken in.
struct Backlog {
  step::Work work;
  lake::TablePtr bronze;
  /// The last batch that it has; nothing if it starts from scratch.
  std::optional<int64_t> last_batch;
  /// For each enrichment, what has changed in the table that it copies from, if anything.
  std::vector<std::optional<lake::Changes>> changes;
  /// Whether one of those tables can no longer say what has changed, so that any row may differ.
  bool enriches_all_again = false;
  /// See `OutlivesBronze`. False if it was made from another source.
  bool outlives_bronze = false;
  StateKinds kinds;
  /// What to record once it is taken in, less the versions of the companions.
  lake::Progress progress;
};

/// In a table's progress: the name of the bronze table that it was made from.
inline constexpr const char* kSourceKey = "source";

/// The last batch that a table with this progress has taken in.
int64_t BatchOf(const lake::Progress& progress);

/// A property of a bronze table: the last batch from which `retain` has dropped a row.
inline constexpr const char* kLastBatchExpiredProperty = "podium.last-batch-expired";
int64_t LastBatchExpired(const lake::Table& source);

/// Whether `retain` has dropped bronze rows that the table has yet to read.
bool MissesExpiredRows(const lake::Table& table, const lake::Table& source);

/// Whether `retain` has dropped bronze rows that the table was made from, so that bronze alone
/// cannot give all of its own.
bool OutlivesBronze(const lake::Table& table, const lake::Table& source);

/// Compares the table's progress with its inputs, which must exist. Writes nothing. Given a
/// `replay_reason`, the work is from scratch in any case.
Result<Backlog> FindBacklog(const step::Context& context, const Plan& plan,
                            const std::string& replay_reason = "");

}  // namespace podium::silver
