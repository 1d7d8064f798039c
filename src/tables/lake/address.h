#pragma once

#include <string>

#include "tables/catalog/address.h"

namespace podium::lake {

/// Where a lake's files and catalog are.
struct Address {
  std::string root;  ///< An absolute path or a bucket's URL, with no closing slash.
  /// On this machine, for the writer's lock and staged files. It is `root` for a local lake.
  std::string local_folder;
  catalog::Address catalog;
  std::string environment;  ///< Keeps its tables apart in a catalog that production shares.

  static Address Local(const std::string& folder) { return {folder, folder}; }

  /// Whether other machines may write it, which no lock keeps out.
  [[nodiscard]] bool IsShared() const { return root != local_folder || !catalog.url.empty(); }
};

}  // namespace podium::lake
