#pragma once

#include "tables/lake/table.h"

namespace podium::serving {

/// The hashes of a table's keys, at eight bytes each. Those of rows that have gone stay for a
/// while, but never outnumber the table's rows. A copy is cheap.
class KnownKeys {
 public:
  /// `hash` is SQL over the rows for which `condition` holds; both are the same in each call.
  [[nodiscard]] Result<void> Follow(const lake::Table& table, const std::string& hash,
                                    const std::string& condition = "true");

  [[nodiscard]] bool Contains(uint64_t hash) const;
  [[nodiscard]] size_t size() const;

 private:
  void Add(std::vector<uint64_t> hashes);

  /// Each is sorted, and at least twice the size of the next, so a hash is merged only a few times.
  std::vector<std::shared_ptr<const std::vector<uint64_t>>> runs_;
  std::string version_;
};

}  // namespace podium::serving
