#pragma once

// The labels for which the lake lacks something that had happened by their time.

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// A note for each cause, with a count. `requests` have `_entity`, `_at` and `_row`.
Result<std::vector<std::string>> DescribeShortfalls(Workspace& work, const Relation& requests);

}  // namespace podium::features
