#pragma once

// DuckDB 1.5.1's TRY gives other rows' values inside CASE, AND, OR or another TRY, crashes around
// CASE or `coalesce`, and raises the error after all when two TRYs share a part. So users' TRY runs
// as the macro `safe_try`, which unlike it cannot read the columns of an outer query.

#include <string>
#include <string_view>

namespace podium::sql {

/// A lambda hides its body from the optimiser and runs it on whole vectors. See also `Try`.
inline constexpr const char* kDefineSafeTry =
    "CREATE MACRO safe_try(operand) AS "
    "list_transform([0], lambda podium_row: TRY(struct_pack(tried := operand)))[1].tried";

/// `sql` with `safe_try(…)` for each `TRY(…)`.
std::string WithSafeTry(std::string_view sql);

/// For Podium's own SQL: `expression`, or null where it raises an error. It must stand in a select
/// list outside any CASE, AND or OR, where TRY gets only some rows of a vector.
///
/// After an error, TRY gives its operand room for one row, which CASE and COALESCE write past.
/// A function's argument has a whole vector.
inline std::string Try(const std::string& expression) {
  return "(TRY(struct_pack(tried := " + expression + "))).tried";
}

}  // namespace podium::sql
