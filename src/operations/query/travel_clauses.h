#pragma once

// DuckDB cannot travel on a view, which is what it takes a table for. So a table at another moment
// is a view in a schema of its own, and the query is edited to name that.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "tables/lake/time_travel.h"

namespace podium::query {

using lake::Moment;

/// Such as `silver@v123`; for the present, `space` itself.
std::string SpaceAt(const std::string& space, Moment moment);

struct TravelQuery {
  struct TableAtMoment {
    lake::TableName table;
    Moment moment;
  };

  std::string sql;
  std::vector<TableAtMoment> tables;
};

/// If set, it is shown each statement that holds a user's SQL before that is bound, and may refuse.
using StatementCheck = std::function<Result<void>(const std::string&)>;

/// Takes out each `AT (VERSION => …)`, `AT (TIMESTAMP => …)`, `VERSION AS OF …` and
/// `TIMESTAMP AS OF …`, and moves its table to `SpaceAt`. The engine computes their values.
Result<TravelQuery> ReadTravelClauses(sql::Engine& engine, const std::string& sql,
                                      const StatementCheck& vet);

/// `sql` with all of `tables` moved to `SpaceAt`.
std::string MoveTables(const std::string& sql, std::span<const lake::TableName> tables,
                       Moment moment);

/// Those of `tables` whose full names `sql` spells, whatever kind of statement it is.
std::vector<lake::TableName> TablesSpelled(const std::string& sql,
                                           std::vector<lake::TableName> tables);

}  // namespace podium::query
