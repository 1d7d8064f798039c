#pragma once

#include <vector>

#include "tables/iceberg/metadata.h"
#include "tables/iceberg/scan.h"

namespace podium::iceberg {

/// A condition on top-level columns that every wanted row meets. By default, any row does.
/// Null passes no comparison. NaN equals nothing in `values`, and is greater than all of them.
struct Filter {
  enum class Test {
    kAll,  ///< Of `parts`.
    kAny,
    kIsNull,
    kNotNull,
    kIn,
    kNotIn,
    kLess,  ///< Than the one value, as are the rest.
    kAtMost,
    kGreater,
    kAtLeast,
  };

  Test test = Test::kAll;
  int field_id = 0;
  std::vector<Literal> values;  ///< Of the column's type, sorted, and neither null nor NaN.
  std::vector<Filter> parts;

  static Filter AllOf(std::vector<Filter> filters) {
    return {Test::kAll, 0, {}, std::move(filters)};
  }
  static Filter AnyOf(std::vector<Filter> filters) {
    return {Test::kAny, 0, {}, std::move(filters)};
  }
};

/// False only if the file's partition, bounds and counts show that none of its rows passes.
bool MayMatch(const Filter& filter, const TableMetadata& table, const DataFile& file);

/// Leaves the data files that may match, and the delete files that apply to those.
ScanPlan Prune(ScanPlan plan, const Filter& filter, const TableMetadata& table);

}  // namespace podium::iceberg
