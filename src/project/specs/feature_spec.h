#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// A snapshot rewrites every entity, so their number is limited.
inline constexpr int64_t kMostSnapshotDays = 1830;
inline constexpr int64_t kMostLastValues = 10'000;

/// Reads an entry of `features:`. References to other tables are not checked.
Result<FeatureSpec> ParseFeatures(const Yaml& entry);

}  // namespace podium::project
