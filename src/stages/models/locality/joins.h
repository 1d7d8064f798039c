#pragma once

#include <vector>

#include "stages/models/locality/lineage.h"

namespace podium::models::locality {

/// Two columns that a condition keeps to the same day or value. A join's right columns are counted
/// after its left ones.
struct Equality {
  size_t first = 0;
  size_t second = 0;
  bool matches_nulls = false;
};

using Equalities = std::vector<Equality>;

/// Those that all `predicates` together imply.
Equalities EqualitiesIn(const std::vector<iceberg::Json>& predicates, Grain::Kind kind);

/// Where `equalities` hold of every row, a column that equals a carrier is one too.
void SpreadCarriers(const Equalities& equalities, Lineage& rows);

/// What the filter directly above a join requires of its rows.
struct FilterAbove {
  Equalities equalities;
  std::vector<size_t> true_columns;
};

/// Follows a join or a cross product of the plan, which is also what a subquery becomes.
Proof FollowJoin(const iceberg::Json& step, Lineage left, Lineage right, const FilterAbove& filter,
                 Grain::Kind kind);

}  // namespace podium::models::locality
