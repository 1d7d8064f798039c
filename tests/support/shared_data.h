#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace podium::testing {

/// The repository: PODIUM_SOURCE_DIR, else the current folder.
inline std::filesystem::path SourceRoot() {
  const char* root = std::getenv("PODIUM_SOURCE_DIR");
  return std::filesystem::weakly_canonical(root != nullptr ? root : ".");
}

/// The absolute path of a public data set, which lies beside the repository.
inline std::string SharedData(std::string_view name) {
  return (SourceRoot() / "../shared/data" / name).lexically_normal();
}

/// Call from a fixture's `SetUp`. Skips the test if the data set is absent; in CI, fails it.
inline void RequireSharedData(std::string_view name) {
  if (std::filesystem::exists(SharedData(name))) return;
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") FAIL() << "no data at " << SharedData(name);
  GTEST_SKIP() << "no data at " << SharedData(name);
}

}  // namespace podium::testing
