#include "tables/lake/time_travel.h"

#include <charconv>

#include "base/text.h"
#include "tables/iceberg/commit/history.h"

namespace podium::lake {
namespace {

std::string HistoryHint(const Table& table) {
  return Format("`podium history {}` lists the snapshots that are kept", table.name().ToString());
}

Result<const iceberg::Snapshot*> GetSnapshot(const Table& table, int64_t snapshot_id) {
  if (const iceberg::Snapshot* snapshot = table.metadata().FindSnapshot(snapshot_id))
    return snapshot;
  return Fail(Code::kNotFound,
              Format("{} has no snapshot {}", table.name().ToString(), snapshot_id),
              HistoryHint(table));
}

}  // namespace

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

Result<Moment> Moment::Parse(const std::string& text) {
  int64_t id = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, id) == std::from_chars_result{end, std::errc()}) {
    return Moment{Kind::kSnapshot, id};
  }
  if (const std::optional<Micros> time = ParseIsoInstant(text)) return Moment{Kind::kTime, *time};
  return Fail(Code::kUsage, Format("`{}` is neither a snapshot nor a time", text),
              "give an id from `podium history TABLE`, or a time such as 2026-05-01T12:00:00Z");
}

Result<const iceberg::Snapshot*> Moment::In(const Table& table) const {
  if (kind == Kind::kNow) return table.metadata().CurrentSnapshot();
  return kind == Kind::kTime ? SnapshotAt(table, value) : GetSnapshot(table, value);
}

}  // namespace podium::lake
