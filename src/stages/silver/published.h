#pragma once

// What Podium last published of a silver table, whatever other engines have done to it since.

#include <optional>

#include "base/result.h"
#include "tables/lake/lake.h"

namespace podium::silver {

struct Published {
  lake::TablePtr table;
  lake::TablePtr quarantine;
  lake::TablePtr state;  ///< Null if it has none.
  lake::Progress progress;
  /// False if another engine changed one of them, and the snapshot from before has expired. That
  /// table is then given as it is now.
  bool is_intact = true;
};

/// The progress that Podium last committed. Nothing if no trace of it is left.
std::optional<lake::Progress> LastProgress(const lake::Table& table);

/// Nothing if there is no `LastProgress`.
Result<std::optional<Published>> FindPublished(lake::Lake& lake, const lake::TablePtr& table);

/// Sets the writer's progress. If `needs_copy`, a table property holds it too, since another engine
/// may expire every snapshot that Podium made.
void RecordProgress(lake::TableWriter& table, lake::Progress progress, bool needs_copy);

}  // namespace podium::silver
