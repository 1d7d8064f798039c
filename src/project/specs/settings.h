#pragma once

#include <string>

#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

struct ProjectFile {
  Settings settings;
  Yaml root;
};

/// Reads podium.yaml and its top-level keys. Tables are left as they were written.
Result<ProjectFile> ReadProjectFile(const std::string& folder);

}  // namespace podium::project
