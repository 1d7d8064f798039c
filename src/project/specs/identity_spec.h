#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// Reads `identity`. `table` already has its columns, key and time.
Result<IdentitySpec> ParseIdentity(const Yaml& entry, const SilverSpec& table);

}  // namespace podium::project
