#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::models {

/// What a change to a table's inputs costs.
struct Explanation {
  bool is_updated = true;
  std::string reason;              ///< Why it is rebuilt, or when it is.
  std::vector<std::string> steps;  ///< Of an update.
};

/// For a model that is no view. The engine must know the inputs that the lake lacks.
Result<Explanation> Explain(const step::Context& context, const project::ModelSpec& model);

}  // namespace podium::models
