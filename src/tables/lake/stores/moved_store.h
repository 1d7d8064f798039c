#pragma once

#include <map>
#include <string>

#include "tables/lake/stores/forwarding_store.h"

namespace podium::lake {

/// Iceberg's paths are absolute, so the tables of a lake that was copied or moved still name the
/// old place. This store reads such paths from the lake's own root instead.
class MovedStore : public ForwardingStore {
 public:
  explicit MovedStore(storage::ObjectStore& store) : ForwardingStore(store) {}

  /// Notes where a table now is, if this lake holds its metadata file in another place than the
  /// catalog says. Not while other threads use the store.
  void Discover(const std::string& metadata_location);

  /// Reads what is under `old_home` from `new_home`.
  void Move(const std::string& old_home, const std::string& new_home) {
    new_homes_[inner().EnginePath(old_home)] = new_home;
  }

  /// Where `location` is now.
  [[nodiscard]] std::string Resolve(const std::string& location) const;

  Result<std::string> Read(const std::string& location) override {
    return inner().Read(Resolve(location));
  }
  [[nodiscard]] std::string EnginePath(const std::string& location) const override {
    return inner().EnginePath(Resolve(location));
  }

 private:
  std::map<std::string, std::string> new_homes_;  ///< From a table's old folder.
};

}  // namespace podium::lake
