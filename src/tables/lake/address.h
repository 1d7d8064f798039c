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
  /// For the row cache, and notes of the files that have passed their checksum. Only the holder of
  /// the writer lock has one; without it, every read goes to the lake's files and checks them.
  std::string index_folder;

  static Address Local(const std::string& folder) { return {folder, folder}; }

  /// Whether other machines may write it, which no lock keeps out.
  [[nodiscard]] bool IsShared() const { return root != local_folder || !catalog.url.empty(); }
};

}  // namespace podium::lake
