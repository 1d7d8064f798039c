#include "operations/query/changes.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "tables/lake/changes.h"
#include "tables/lake/time_travel.h"

namespace podium::query {
namespace {

/// The last snapshot to have been current with other rows than `later` has. Null if there was none.
Result<const iceberg::Snapshot*> BeforeLastChange(const lake::Table& table,
                                                  const lake::Table& later) {
  const iceberg::TableMetadata& metadata = table.metadata();
  const iceberg::Snapshot* oldest = later.metadata().CurrentSnapshot();
  for (const iceberg::SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    const iceberg::Snapshot* snapshot = metadata.FindSnapshot(entry.snapshot_id);
    if (snapshot == nullptr || entry.timestamp_ms >= oldest->timestamp_ms) continue;
    if (lake::AtSnapshot(table, snapshot)->version() != later.version()) return snapshot;
    oldest = snapshot;
  }
  if (!oldest->parent_id) return nullptr;
  return Fail(
      Code::kNotFound,
      Format("the snapshot before the last change of {} has expired", table.name().ToString()),
      "name one of those that `podium history` lists");
}

}  // namespace

Result<std::string> ChangesQuery(const lake::Table& table, std::optional<Moment> from, Moment to) {
  const iceberg::Snapshot* end = PODIUM_TRY(to.In(table));
  if (end == nullptr) {
    return Fail(Code::kNotFound, Format("{} has no snapshot yet", table.name().ToString()));
  }
  const lake::TablePtr later = lake::AtSnapshot(table, end);
  const iceberg::Snapshot* start =
      PODIUM_TRY(from ? from->In(table) : BeforeLastChange(table, *later));
  const lake::Changes changes = PODIUM_TRY(lake::ChangesBetween(*later, start, end));
  // The first column is most often the key, and then a row's two versions come together.
  return PODIUM_SQL(R"(
      SELECT 'removed' AS _change, * FROM {removed} UNION ALL SELECT 'added', * FROM {added}
      ORDER BY 2, 1 DESC)",
                    changes.removed, changes.added);
}

}  // namespace podium::query
