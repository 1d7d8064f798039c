#include "tables/lake/time_travel.h"

#include "base/text.h"
#include "tables/iceberg/commit/history.h"

namespace podium::lake {
namespace {

std::string HistoryHint(const Table& table) {
  return Format("`podium history {}` lists the snapshots that are kept", table.name().ToString());
}

}  // namespace

Result<const iceberg::Snapshot*> GetSnapshot(const Table& table, int64_t snapshot_id) {
  if (const iceberg::Snapshot* snapshot = table.metadata().FindSnapshot(snapshot_id))
    return snapshot;
  return Fail(Code::kNotFound,
              Format("{} has no snapshot {}", table.name().ToString(), snapshot_id),
              HistoryHint(table));
}

Result<const iceberg::Snapshot*> SnapshotAt(const Table& table, Micros time) {
  const std::vector<iceberg::SnapshotLogEntry>& log = table.metadata().snapshot_log;
  const iceberg::SnapshotLogEntry* found = nullptr;
  for (const iceberg::SnapshotLogEntry& entry : log) {
    if (iceberg::TrueTime(table.metadata(), entry) <= FloorDiv(time, 1000)) found = &entry;
  }
  if (found != nullptr) return GetSnapshot(table, found->snapshot_id);
  const std::string oldest =
      log.empty() ? "" : "; its oldest is of " + FormatInstant(log.front().timestamp_ms * 1000);
  return Fail(Code::kNotFound,
              Format("{} has no snapshot as old as {}{}", table.name().ToString(),
                     FormatInstant(time), oldest),
              HistoryHint(table));
}

TablePtr AtSnapshot(const Table& table, const iceberg::Snapshot* snapshot) {
  iceberg::TableVersion then = table.stored();
  then.metadata.current_snapshot_id = snapshot->id;
  if (snapshot->schema_id && then.metadata.FindSchema(*snapshot->schema_id) != nullptr) {
    then.metadata.current_schema_id = *snapshot->schema_id;
  }
  return std::make_shared<const Table>(table.services(), table.name(), std::move(then));
}

}  // namespace podium::lake
