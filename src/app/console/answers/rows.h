#pragma once

// Query results as JSON.

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "operations/run/session.h"

namespace podium::console {

/// The members `columns`, `values` and `truncated`, for the first rows of a query whose tables the
/// engine knows.
Result<std::vector<Json::Member>> ReadRows(sql::Engine& engine, const std::string& sql,
                                           int64_t most_rows);

/// Makes the tables of one of the console's own queries known, pruned and whatever `max_scan` says.
Result<std::string> Prepare(operations::Session& session, const std::string& sql);

/// Runs one of the console's own queries, and gives a list with an object for each row.
Result<Json> ReadObjects(operations::Session& session, const std::string& sql);

/// As `Session::ResolveName`, but its error is kNotFound.
Result<lake::TableName> FindName(const operations::Session& session, const std::string& typed);

}  // namespace podium::console
