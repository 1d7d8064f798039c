#pragma once

// DuckDB cannot group long rows within a small memory limit. To compare two large sets of rows,
// first set aside those that both have equally often, by a 128-bit digest.

#include <string>
#include <vector>

#include "io/sql/relation.h"

namespace podium::sql {

/// SQL for the digest of a row's `columns`.
std::string RowDigest(const std::vector<std::string>& columns);

/// A query for the digests of `columns` that one relation has more often than the other.
std::string UnevenDigests(const Relation& one, const Relation& other,
                          const std::vector<std::string>& columns);

/// The rows that have one of those digests.
Relation WithDigestIn(const Relation& rows, const std::vector<std::string>& columns,
                      const Relation& digests);

}  // namespace podium::sql
