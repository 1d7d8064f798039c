#pragma once

// Turns the bytes of row_codec.h back into vectors, for this folder only.

#include <string_view>
#include <vector>

#include "io/sql/row_layout.h"

namespace podium::sql {

/// Fills one flat vector. Whatever bytes it is given, it stays within them and within the vector.
class ValueDecoder {
 public:
  ValueDecoder(duckdb_vector vector, const ValueLayout& layout);

  /// Takes one value off the front of `bytes`. False if they hold none of this type.
  [[nodiscard]] bool Take(std::string_view& bytes, size_t row);

  /// Likewise, but drops it.
  [[nodiscard]] static bool Skip(std::string_view& bytes, const ValueLayout& layout);

 private:
  bool TakeFixed(std::string_view value, size_t row);
  bool TakeList(std::string_view& bytes, size_t count, size_t row);
  void SetNull(size_t row);

  /// A vector's memory moves when the list above it grows.
  void Refresh();

  duckdb_vector vector_;
  const ValueLayout* layout_;
  char* data_;
  uint64_t* validity_ = nullptr;
  size_t items_ = 0;  ///< Of all lists so far.
  size_t room_for_items_ = 0;
  std::vector<ValueDecoder> children_;
};

}  // namespace podium::sql
