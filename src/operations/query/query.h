#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/query/scan_stats.h"
#include "operations/query/travel_clauses.h"
#include "operations/run/session.h"
#include "tables/lake/time_travel.h"

namespace podium::operations {

struct QueryOptions {
  /// For the tables that name no moment. A snapshot, of any table, stands for when it was
  /// committed.
  lake::Moment as_of;
  std::optional<int64_t> max_scan_bytes;  ///< In place of the project's `max_scan`.
  query::StatementCheck vet;
};

struct PreparedQuery {
  std::string sql;  ///< For the session's engine to run, before it prepares another.
  query::ScanStats stats;
};

/// Makes the tables and views that `sql` names known to the session's engine, each with just the
/// files that the query needs. A name that is none of them is an error that suggests the nearest.
/// Set the session's clock first.
Result<PreparedQuery> PrepareQuery(Session& session, const std::string& sql,
                                   const QueryOptions& options = {});

/// Makes one table or published view known, whole.
Result<void> ExposeTable(Session& session, const lake::TableName& name);

/// The tables that `sql` spells, and those behind the published views that it spells.
std::vector<lake::TableName> TablesReadBy(const Session& session, const std::string& sql);

/// A query for the rows that differ between two moments of a table: `_change`, which is `removed`
/// or `added`, then the columns that it has at `to`. Without `from`, they are those of the last
/// change up to `to`.
Result<std::string> ChangesQuery(const lake::Table& table, std::optional<lake::Moment> from,
                                 lake::Moment to);

}  // namespace podium::operations
