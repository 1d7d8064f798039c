#pragma once

#include <string>

#include "base/registry.h"
#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// Each back end that has a top-level key of its own adds a parser for it.
using SectionParser = Result<std::any> (*)(const Yaml&);
Registry<SectionParser>& SectionParsers();

struct ProjectFile {
  Settings settings;
  Yaml root;
};

/// Reads podium.yaml and its top-level keys. Tables are left as they were written.
Result<ProjectFile> ReadProjectFile(const std::string& folder);

}  // namespace podium::project
