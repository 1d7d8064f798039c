#include "tables/lake/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "io/sql/sql_format.h"
#include "tables/lake/write/removed_rows.h"

namespace podium::lake {
namespace {

/// The rows of `left` that `right` does not hold in the same place.
Slices Difference(const Slices& left, const Slices& right) {
  std::map<std::string_view, const RowSet*> others;
  for (const Slice& slice : right) others[slice.file->path] = &slice.rows;
  Slices difference;
  for (Slice slice : left) {
    if (const auto other = others.find(slice.file->path); other != others.end()) {
      slice.rows -= *other->second;
    }
    if (!slice.rows.empty()) difference.push_back(std::move(slice));
  }
  return difference;
}

Result<Slices> LiveRows(const Table& table, const iceberg::Snapshot* snapshot) {
  if (snapshot == table.metadata().CurrentSnapshot()) return PODIUM_TRY(table.contents())->live;
  return PODIUM_TRY(ReadContents(table.services(), table.metadata(), snapshot)).live;
}

}  // namespace

Result<Changes> ChangesBetween(const Table& table, const iceberg::Snapshot* from,
                               const iceberg::Snapshot* to, const std::string& version) {
  const Slices before = PODIUM_TRY(LiveRows(table, from));
  const Slices after = PODIUM_TRY(LiveRows(table, to));
  const Slices written = Difference(after, before);
  const Slices deleted = Difference(before, after);
  const sql::Relation added = PODIUM_TRY(table.Scan(written));
  const std::optional<sql::Relation> recalled =
      version.empty() ? std::nullopt : RecallRemoved(table, version, CountRows(deleted));
  const sql::Relation removed = recalled ? *recalled : PODIUM_TRY(table.Scan(deleted));
  Changes changes{.added = added,
                  .removed = removed,
                  .touched = PODIUM_RELATION("{added} UNION ALL {removed}", added, removed),
                  .gross_added = added,
                  .gross_removed = deleted.empty() ? sql::Relation() : removed};
  if (written.empty() || deleted.empty()) return changes;

  changes.added = PODIUM_RELATION("{added} EXCEPT ALL {removed}", added, removed);
  changes.removed = PODIUM_RELATION("{removed} EXCEPT ALL {added}", removed, added);
  // Rows move when files are rewritten, and then whole files go.
  std::set<std::string_view> kept;
  for (const Slice& slice : after) kept.insert(slice.file->path);
  if (!std::ranges::all_of(deleted,
                           [&](const Slice& slice) { return kept.contains(slice.file->path); })) {
    changes.touched =
        PODIUM_RELATION("{added} UNION ALL {removed}", changes.added, changes.removed);
  }
  return changes;
}

Result<std::optional<Changes>> ChangesSince(const Table& table, const std::string& version) {
  const iceberg::Snapshot* from = table.SnapshotOf(version);
  if (from == nullptr || from->schema_id != table.schema().id) return std::nullopt;
  return PODIUM_TRY(ChangesBetween(table, from, table.metadata().CurrentSnapshot(), version));
}

}  // namespace podium::lake
