#pragma once

#include <string>

#include "serving/hot/known_keys.h"
#include "tables/lake/table.h"

namespace podium::serving {

/// Keeps the hashes of a table's keys. Those of rows that have gone stay for a while, but never
/// outnumber the table's rows.
class KeyFollower {
 public:
  /// `hash` is SQL over the rows for which `condition` holds; both are the same in each call.
  [[nodiscard]] Result<void> Follow(const lake::Table& table, const std::string& hash,
                                    const std::string& condition = "true");

  [[nodiscard]] const KnownKeys& keys() const { return keys_; }

 private:
  KnownKeys keys_;
  std::string version_;
};

}  // namespace podium::serving
