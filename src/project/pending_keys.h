#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "project/yaml.h"

namespace podium::project {

/// One warning for each key that is known but has no effect yet, in the file's order.
/// An error if such a key has the wrong shape.
Result<std::vector<std::string>> WarnOfPendingKeys(const Yaml& root);

}  // namespace podium::project
