#pragma once

// How DuckDB holds the values of a type, for the row codec's own files.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/handles.h"

namespace podium::sql {

struct ValueLayout {
  enum class Form { kFixed, kString, kList, kArray, kStruct };

  Form form = Form::kFixed;
  size_t size = 0;  ///< The bytes of a fixed value, or the items of an array.
  /// If not 0, what a fixed value must be less than: it is an index, or a boolean.
  uint64_t limit = 0;
  std::vector<ValueLayout> children;
};

struct RowLayout {
  /// kUnsupported if a type's values cannot be reached through DuckDB's C API.
  static Result<RowLayout> Of(std::vector<std::string> names, std::vector<LogicalType> types);

  std::vector<std::string> names;
  std::vector<LogicalType> types;
  std::vector<ValueLayout> values;
  uint64_t fingerprint = 0;
  uint64_t spelling = 0;  ///< Also of the names of columns, members and types.
};

/// The vector that holds the values of `layout.children[index]`.
duckdb_vector ChildVector(duckdb_vector vector, const ValueLayout& layout, size_t index);

inline constexpr size_t kMostCountBytes = 10;

/// In groups of seven bits, lowest first. Gives how many bytes that took.
inline size_t WriteCount(char* out, uint64_t count) {
  size_t size = 0;
  for (; count >= 0x80; count >>= 7) out[size++] = static_cast<char>(count | 0x80);
  out[size] = static_cast<char>(count);
  return size + 1;
}

/// False if `bytes` end first.
inline bool TakeCount(std::string_view& bytes, uint64_t& count) {
  count = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    count |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

}  // namespace podium::sql
