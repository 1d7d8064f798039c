#include "tables/lake/rollback.h"

#include "base/text.h"
#include "tables/iceberg/evolution.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/time_travel.h"

namespace podium::lake {

iceberg::TableChange Restate(const Table& table, const Table& rows, const std::string& reason) {
  iceberg::TableChange change{.name = table.name(),
                              .base = table.stored(),
                              .draft = table.metadata(),
                              .rows_unchanged = true};
  change.summary[std::string(kNotePrefix) + "reason"] = reason;
  RecordRowProperties(change);
  // Rows that another engine wrote must go on looking so.
  if (!rows.progress()) return change;
  change.summary[kVersionKey] = rows.version();
  for (const auto& [name, value] : *rows.progress()) {
    change.summary[std::string(kProgressPrefix) + name] = value;
  }
  return change;
}

std::optional<int64_t> HeldAt(const Table& table) {
  return iceberg::FindNumber(table.metadata().properties, kHeldProperty);
}

iceberg::TableChange RollBack(const Table& table, const iceberg::Snapshot& target) {
  const TablePtr then = AtSnapshot(table, &target);
  iceberg::TableChange change = Restate(table, *then, Format("rolled back to {}", target.id));
  change.parent_snapshot_id = target.id;
  iceberg::RestoreSchema(change.draft, then->schema().id);
  RestoreRowProperties(*then, change.draft.properties);
  RecordRowProperties(change);
  change.draft.properties[kHeldProperty] = std::to_string(target.id);
  return change;
}

iceberg::TableChange Release(const Table& table) {
  iceberg::TableChange change = Restate(table, table, "resumed after a rollback");
  change.draft.properties.erase(kHeldProperty);
  return change;
}

}  // namespace podium::lake
