#pragma once

// Showing a table's own Parquet files as a Delta table and as a Hudi table. Both views follow the
// Iceberg table: no commit spans formats. The lake must be open for writing.

#include <string>
#include <string_view>

#include "base/result.h"
#include "tables/lake/lake.h"

namespace podium::formats {

/// Brings the table's views up to its current snapshot, and removes those that are no longer asked
/// for. Call it after each commit, and before a data file is removed; calling it again is harmless.
/// It may first commit a rewrite of files that the formats cannot show, so find the table anew.
/// It costs nothing for a table that is missing or was never published.
Result<void> Publish(lake::Lake& lake, const lake::TableName& name);

/// Whether `Publish` would reload the lake, which no other thread may then use.
bool ReloadsLake(lake::Lake& lake, const lake::TableName& name);

/// `Publish`, which then leaves the views with nothing of earlier snapshots.
Result<void> DropHistory(lake::Lake& lake, const lake::TableName& name);

/// Removes the views of a table that is about to be dropped.
Result<void> Withdraw(lake::Lake& lake, const lake::TableName& name);

/// Whether a file in a table's folder belongs to a view, and so is no orphan.
bool IsViewFile(std::string_view table_location, std::string_view file_location);

/// Where readers of `format`, which is `delta` or `hudi`, open the table; empty if it is not
/// published so.
std::string ViewLocation(const lake::Lake& lake, const lake::Table& table, std::string_view format);

/// Fails, naming the column, if `format` cannot show a table that has these.
Result<void> CheckColumns(std::string_view format, const std::vector<sql::Column>& columns);

}  // namespace podium::formats
