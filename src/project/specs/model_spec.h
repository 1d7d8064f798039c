#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// Reads the files under `models/`, silver first, in order of name. Their SQL is not parsed.
Result<std::vector<ModelSpec>> ReadModels(const std::string& folder);

/// Applies the model's entry in podium.yaml.
Result<void> ApplyModelSettings(const Yaml& entry, ModelSpec& model);

}  // namespace podium::project
