#include <algorithm>

#include "operations/reports/table_facts.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/table.h"

namespace podium::operations {
namespace {

HistoryEntry EntryOf(const iceberg::Snapshot& snapshot, bool is_undone) {
  const iceberg::Properties& summary = snapshot.summary;
  const iceberg::Properties notes = lake::WithPrefix(summary, lake::kNotePrefix);
  const auto number = [&](const char* key) {
    return iceberg::FindNumber(summary, key).value_or(0);
  };
  const std::string accepted = lake::ValueOf(notes, "accepted-checks");
  const std::string reason =
      lake::ValueOf(notes, "reason") + (accepted.empty() ? "" : "; accepted despite " + accepted);
  // Podium notes exact counts. Iceberg's own also count rows that only moved.
  return {
      .snapshot_id = snapshot.id,
      .parent_id = snapshot.parent_id,
      .committed_at = snapshot.timestamp_ms * 1000,
      .operation = lake::ValueOf(summary, "operation"),
      .rows_added = iceberg::FindNumber(notes, "rows-added").value_or(number("added-records")),
      .rows_removed = iceberg::FindNumber(notes, "rows-removed")
                          .value_or(number("deleted-records") + number("added-position-deletes")),
      .reason = summary.contains(lake::kVersionKey) ? reason : "another engine wrote it",
      .is_undone = is_undone};
}

}  // namespace

std::vector<HistoryEntry> HistoryOf(const iceberg::TableMetadata& table) {
  const std::vector<const iceberg::Snapshot*> ancestry = table.Ancestry();
  std::vector<HistoryEntry> entries;
  for (const iceberg::Snapshot& snapshot : table.snapshots) {
    const bool is_ancestor = std::ranges::contains(ancestry, &snapshot);
    if (is_ancestor || std::ranges::contains(table.snapshot_log, snapshot.id,
                                             &iceberg::SnapshotLogEntry::snapshot_id)) {
      entries.push_back(EntryOf(snapshot, !is_ancestor));
    }
  }
  return entries;
}

Json HistoryJson(const std::vector<HistoryEntry>& entries) {
  return Json::List(entries, [](const HistoryEntry& entry) {
    return Json::Object({{"snapshot_id", entry.snapshot_id},
                         {"parent_id", entry.parent_id},
                         {"committed_at", FormatInstant(entry.committed_at)},
                         {"operation", entry.operation},
                         {"rows_added", entry.rows_added},
                         {"rows_removed", entry.rows_removed},
                         {"undone", entry.is_undone},
                         {"reason", Json::TextOrNull(entry.reason)}});
  });
}

}  // namespace podium::operations
