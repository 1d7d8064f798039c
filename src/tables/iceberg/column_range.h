#pragma once

#include <optional>
#include <vector>

#include "tables/iceberg/data_file.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// What one column of a data file may hold. Whatever its manifest leaves in doubt is possible.
struct ColumnRange {
  struct Bucket {
    Transform transform;
    Literal number;
  };

  bool may_have_null = true;
  bool may_have_nan = false;
  bool may_have_value = true;  ///< Other than those two. The rest describes such values.
  std::optional<Literal> least;
  std::optional<Literal> greatest;  ///< Neither need occur, nor be UTF-8.
  std::vector<Bucket> buckets;
};

/// From the file's bounds and counts, and its partition under its own spec. `column` is a
/// top-level primitive.
ColumnRange RangeOf(const Field& column, const TableMetadata& table, const DataFile& file);

}  // namespace podium::iceberg
