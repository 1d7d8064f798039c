#pragma once

#include "base/json.h"
#include "operations/reports/health.h"

namespace podium::operations {

/// What `podium health --json` prints.
Json HealthJson(const HealthReport& report);

}  // namespace podium::operations
