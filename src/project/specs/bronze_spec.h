#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// Reads one entry of `bronze:`.
Result<BronzeSpec> ParseBronze(const Yaml& entry);

}  // namespace podium::project
