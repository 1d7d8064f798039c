#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/sql/encoded_table.h"

namespace podium::sql {

/// Encoded rows in memory. A `shared_ptr` must own it, and none are added once it is read.
class HeldRows : public EncodedRows, public std::enable_shared_from_this<HeldRows> {
 public:
  void Add(const KeyedRows& rows);

  [[nodiscard]] size_t CountBytes() const {
    return bytes_.size() + (pieces_.size() * sizeof(Piece));
  }

  [[nodiscard]] int64_t EstimateRows() const override { return count_; }
  [[nodiscard]] Result<std::unique_ptr<RowReader>> Read(
      size_t part, const std::vector<bool>& wanted) const override;

 private:
  struct Piece {
    uint64_t key;
    size_t end;
  };
  class Reader;

  std::string bytes_;
  std::vector<Piece> pieces_;
  int64_t count_ = 0;
};

}  // namespace podium::sql
