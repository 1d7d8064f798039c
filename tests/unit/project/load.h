#pragma once

#include <map>
#include <string>

#include "project/project.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::testing {

/// From a path under `models/` to its SQL.
using Models = std::map<std::string, std::string>;

inline sql::Engine& SharedEngine() {
  static const auto shared = Must(sql::Engine::Open());
  return *shared;
}

inline Result<project::Project> Load(const std::string& yaml, const Models& models = {}) {
  const TempFolder folder;
  folder.Write("podium.yaml", yaml);
  for (const auto& [name, sql] : models) folder.Write("models/" + name, sql);
  return project::LoadProject(folder.path(), SharedEngine());
}

}  // namespace podium::testing
