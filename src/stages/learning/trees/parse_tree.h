#pragma once

#include "stages/learning/trees/forest.h"

namespace podium::learning {

/// From the lines of one tree, in a model that has so many `inputs`.
Result<Tree> ParseTree(std::string_view text, size_t inputs);

}  // namespace podium::learning
