#pragma once

#include <expected>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/models/plan/plan.h"
#include "stages/step/context.h"

namespace podium::models {

/// What a model reads, with its views opened.
struct Sources {
  std::vector<lake::TableName> tables;
  std::vector<const project::ModelSpec*> views;  ///< Each after those that it reads.

  static Sources Of(const project::Project& project, const project::ModelSpec& model);

  /// Given the model's own `step::ClockAsReadBy`, that of the model and these views together.
  [[nodiscard]] std::string FinestClock(const step::Context& context, std::string own) const;
};

/// Whether a clock as it is read is an instant, rather than a date or none.
inline bool IsInstant(const std::string& clock) { return clock.contains('T'); }

using Planned = std::expected<Plan, Obstacle>;

/// How the model can follow changes, or why it cannot. An input that the lake lacks must be known
/// to the engine. Reads no rows, and leaves the engine's views as they were.
Result<std::shared_ptr<const Planned>> PlanModel(const step::Context& context,
                                                 const project::ModelSpec& model);

}  // namespace podium::models
