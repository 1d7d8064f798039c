#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "project/project.h"

namespace podium::operations {

/// Where a bronze table's records come from. It holds no secret.
struct Source {
  std::string kind;  ///< The key that declares it: `files`, `http`, `table`, or a stream's.
  std::string name;
};

/// None for any other table.
std::vector<Source> SourcesOf(const project::Project& project, const project::Node& node);

/// Some of the project's nodes, with the rankings that read them.
Json LineageJson(const project::Project& project, const std::vector<project::Node>& nodes);

}  // namespace podium::operations
