#pragma once

#include <string>

namespace podium::sql {

/// `expression`, or null where it raises an error. It must stand in a select list outside any CASE,
/// AND or OR: given only some rows of a vector, TRY in DuckDB 1.5.1 mixes their results up.
///
/// After an error, TRY gives its operand room for one row, which CASE and COALESCE write past.
/// A function's argument has a whole vector.
inline std::string Try(const std::string& expression) {
  return "(TRY(struct_pack(tried := " + expression + "))).tried";
}

}  // namespace podium::sql
