#pragma once

#include "base/result.h"
#include "stage/context.h"
#include "stage/outcome.h"

namespace podium::gold {

/// Whether the view's text differs from the published one.
Result<stage::Work> PlanView(const stage::Context& context, const project::ModelSpec& view);

/// Publishes the view's text, in place of any table of its name.
Result<void> RefreshView(const stage::Context& context, const project::ModelSpec& view,
                         stage::Outcome& outcome);

}  // namespace podium::gold
