#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "io/sql/vector.h"

namespace podium::sql {

/// One value outside any vector. Its type is kept beside it.
struct Value {
  bool is_null = true;
  double real = 0;     ///< Any number or boolean, as the nearest double.
  Int128 integer = 0;  ///< As `Vector::Integer` gives it.
  std::string text;
  std::vector<Value>
      parts;  ///< A struct's members, a list's items, a map's keys and values in turn.

  static Value OfInteger(Int128 integer, const Type& type);
  static Value OfReal(double real) { return {.is_null = false, .real = real}; }
  static Value OfText(std::string_view text) { return {.is_null = false, .text{text}}; }
};

bool IsReal(const Type& type);
bool IsText(const Type& type);

Value ReadValue(const Vector& vector, size_t row);

/// A number may be written to a vector of doubles, at any depth.
void WriteValue(const Value& value, VectorWriter& out, size_t row);

/// Stores keep these bytes, so their form cannot change.
void EncodeValue(const Value& value, const Type& type, std::string& out);
Value DecodeValue(ByteReader& in, const Type& type);

}  // namespace podium::sql
