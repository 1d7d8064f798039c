#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/plan.h"
#include "stages/features/training/labels.h"
#include "stages/step/context.h"

namespace podium::features {

struct TrainingOptions {
  std::string time_column;
  std::vector<std::string> groups;
  /// By group: the labels' column that holds its entity, where that is not the entity's name.
  std::map<std::string, std::string> entity_columns;
  bool known_at = false;  ///< Leaves out what had not been received at a label's time.
  bool allow_unversioned = false;
};

struct TrainingSet {
  /// Gives each label once, in order. It reads tables that last as long as the engine, and that
  /// its cursors can see.
  std::string query;
  std::vector<std::string> notes;
  /// If the rows are so wide that a writer must not gather them all.
  std::optional<int64_t> most_rows_in_memory;
};

/// The plan refers to a copy of the group's definition, which it adds to `specs`. An error if the
/// future would leak into its values.
Result<Plan> PlanGroup(const step::Context& context, const std::string& name,
                       const TrainingOptions& options, std::deque<project::FeatureSpec>& specs);

/// Computes each group's values as of each label's time, from silver. Writes nothing to the lake.
Result<TrainingSet> MakeTrainingSet(const step::Context& context, const Labels& labels,
                                    const TrainingOptions& options);

}  // namespace podium::features
