#pragma once

#include <string>

#include "lake/table.h"
#include "online/hot/known_keys.h"

namespace podium::online {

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

}  // namespace podium::online
