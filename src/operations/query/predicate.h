#pragma once

#include "operations/query/operand.h"
#include "tables/iceberg/filter.h"

namespace podium::query {

/// A filter that passes at least the rows for which a plan's predicate is true. Whatever part of
/// the predicate it cannot follow passes every row.
iceberg::Filter ReadPredicate(const iceberg::Json& predicate, const Operands& inputs);

}  // namespace podium::query
