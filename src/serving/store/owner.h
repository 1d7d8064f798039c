#pragma once

#include <set>
#include <string>

#include "project/project.h"
#include "serving/store/store.h"
#include "tables/lake/lake.h"

namespace podium::serving {

/// Tells one lake from another, so that two never write the same keys of a shared store.
struct Owner {
  std::string root;
  std::string machine;
  std::set<std::string> tables;  ///< The UUIDs of its bronze tables.

  static Result<Owner> Of(lake::Lake& lake, const project::Project& project);
  static Owner Decode(std::string_view record);
  [[nodiscard]] std::string Encode() const;

  /// Whether this is the lake that `earlier` was: unchanged, restored or built anew in its place,
  /// opened at the same address from another machine, or moved on its machine. A copy is not.
  [[nodiscard]] bool Succeeds(const Owner& earlier) const;
};

/// Whether the store names an owner. kBusy if that is another lake.
Result<bool> CheckOwner(Store& store, const Owner& ours);

}  // namespace podium::serving
