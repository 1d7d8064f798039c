#pragma once

// DuckDB's C API pushes no filter into a table that Podium defines. So a query is first planned
// over stand-ins, which have a table's columns and no statistics, and the filters that the
// optimiser leaves above each one are read from the plan.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "tables/iceberg/filter.h"

namespace podium::query {

struct StandIn {
  std::string marker;  ///< Tells it from the others in a plan.
  const iceberg::Schema* schema;
};

struct ScanFilters {
  /// For each stand-in, what some use of it needs; nothing if the query does not read its rows.
  std::vector<std::optional<iceberg::Filter>> filters;
  bool is_invalid = false;  ///< The query does not parse or bind, so running it reads nothing.
};

/// Plans `sql` without running it. If it has no plan that can be read, every row is needed.
Result<ScanFilters> FindScanFilters(sql::Engine& engine, const std::string& sql,
                                    const std::vector<StandIn>& stand_ins);

}  // namespace podium::query
