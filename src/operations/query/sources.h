#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/query/scan_filters.h"
#include "operations/query/scan_stats.h"
#include "operations/query/travel_clauses.h"
#include "project/project.h"
#include "tables/lake/time_travel.h"

namespace podium::query {

/// The tables and views that one query can name. Add them, then `Open` them for the query.
class Sources {
 public:
  /// `as_of` is the moment of the tables that have none of their own.
  Sources(const project::Project& project, lake::Lake& lake, Moment as_of)
      : project_(project), lake_(lake), as_of_(as_of) {}

  /// Makes a table, or a published view and its inputs, known in `SpaceAt(name.space, moment)`.
  [[nodiscard]] Result<void> Add(const lake::TableName& name, Moment moment = {});

  /// Gives each table just the files that `sql` needs, so the engine's later statements see too
  /// few rows until they expose the tables again. Over `max_scan` bytes it fails, having read only
  /// manifests.
  [[nodiscard]] Result<ScanStats> Open(const std::string& sql, std::optional<int64_t> max_scan);

 private:
  struct Source {
    lake::TableName shown_as;
    lake::TablePtr table;
  };

  Result<void> AddView(const lake::TableName& name, const std::string& sql, Moment moment);
  Result<void> AddTable(const lake::TableName& name, Moment moment);

  const project::Project& project_;
  lake::Lake& lake_;
  Moment as_of_;
  std::set<std::pair<lake::TableName, Moment>> added_;
  std::vector<Source> sources_;
  std::vector<StandIn> stand_ins_;  ///< One for each source.
};

}  // namespace podium::query
