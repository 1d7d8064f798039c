#pragma once

// A table's `checks`, as far as the hot path can judge them.

#include "project/spec.h"
#include "serving/groups/evaluator.h"
#include "stages/features/plan.h"

namespace podium::serving {

/// Whether any of the table's checks can block it.
bool HasBlockingChecks(const project::TableSettings& table);

/// SQL that is true of a row that passes those checks. It may stand only where `sql::Try` may.
/// Nothing if one of them needs more than a row with `columns`: other rows, or the clock.
std::optional<std::string> PassesChecksSql(sql::Engine& engine, const project::TableSettings& table,
                                           const std::vector<sql::Column>& columns);

/// Judges the row that a feature group's record gives. One thread at a time.
class GroupChecks {
 public:
  /// Null if `PassesChecksSql` gives nothing.
  static Result<std::unique_ptr<GroupChecks>> Make(const features::Plan& plan);

  GroupChecks(std::unique_ptr<sql::Engine> engine, features::Shape shape)
      : sandbox_{std::move(engine)}, evaluator_(std::move(shape), sandbox_) {}

  /// One for each record. None passes if they cannot be judged.
  [[nodiscard]] std::vector<bool> Pass(std::span<const std::string_view> ids,
                                       std::span<const Record> records, Micros at);

 private:
  Sandbox sandbox_;
  Evaluator evaluator_;
  std::unique_ptr<sql::RowQuery> query_;
};

}  // namespace podium::serving
