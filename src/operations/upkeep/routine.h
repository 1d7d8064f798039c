#pragma once

#include <string>
#include <vector>

#include "stages/step/context.h"

namespace podium::upkeep {

/// The upkeep that ends a run: bronze's `retain`, a bounded step of compaction, expiry and
/// cleaning. It looks at the tables that were committed since `run_start`, by the wall clock, and
/// once an hour at all of them. Gives a warning for each thing that failed, and goes on with the
/// rest.
std::vector<std::string> RunRoutine(const step::Context& context, Micros run_start);

}  // namespace podium::upkeep
