#pragma once

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::models {

/// Whether the view's text differs from the published one.
Result<step::Work> PlanView(const step::Context& context, const project::ModelSpec& view);

/// Publishes the view's text, in place of any table of its name.
Result<void> RefreshView(const step::Context& context, const project::ModelSpec& view,
                         step::Outcome& outcome);

}  // namespace podium::models
