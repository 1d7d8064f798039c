#include "tables/lake/changes.h"

#include <algorithm>
#include <map>

#include "io/sql/sql_format.h"
#include "tables/lake/read/file_identity.h"
#include "tables/lake/stored_keys.h"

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

/// The rows whose places differ between two snapshots.
struct PlaceChange {
  static Result<PlaceChange> Between(const Table& table, const iceberg::Snapshot* from,
                                     const iceberg::Snapshot* to) {
    const Slices before = PODIUM_TRY(LiveRows(table, from));
    const Slices after = PODIUM_TRY(LiveRows(table, to));
    PlaceChange change{Difference(after, before), Difference(before, after)};
    std::map<std::string_view, const iceberg::DataFile*> kept;
    for (const Slice& slice : after) kept[slice.file->path] = slice.file.get();
    change.overwrites_files = std::ranges::any_of(before, [&](const Slice& slice) {
      const auto same = kept.find(slice.file->path);
      return same != kept.end() && FileIdentity(*same->second) != FileIdentity(*slice.file);
    });
    change.removes_files = !std::ranges::all_of(
        change.deleted, [&](const Slice& slice) { return kept.contains(slice.file->path); });
    return change;
  }

  [[nodiscard]] int64_t rows() const { return CountRows(written) + CountRows(deleted); }

  Slices written;
  Slices deleted;
  bool removes_files = false;  ///< As happens when files are rewritten, and their rows only move.
  bool overwrites_files = false;  ///< The earlier rows of those can no longer be read.
};

Result<Changes> ChangesOf(const Table& table, const PlaceChange& change) {
  const sql::Relation added = PODIUM_TRY(table.Scan(change.written));
  const sql::Relation removed = PODIUM_TRY(table.Scan(change.deleted));
  Changes changes{.added = added,
                  .removed = removed,
                  .touched = PODIUM_RELATION("{added} UNION ALL {removed}", added, removed),
                  .gross_added = added,
                  .gross_removed = change.deleted.empty() ? sql::Relation() : removed,
                  .gross_added_rows = CountRows(change.written),
                  .gross_removed_rows = CountRows(change.deleted)};
  if (change.written.empty() || change.deleted.empty()) return changes;

  changes.added = PODIUM_RELATION("{added} EXCEPT ALL {removed}", added, removed);
  changes.removed = PODIUM_RELATION("{removed} EXCEPT ALL {added}", removed, added);
  if (change.removes_files) {
    changes.touched =
        PODIUM_RELATION("{added} UNION ALL {removed}", changes.added, changes.removed);
  }
  return changes;
}

bool HasSameRows(const iceberg::Snapshot& parent, const iceberg::Snapshot& child) {
  const std::string version = ValueOf(child.summary, kVersionKey);
  return !version.empty() && version == ValueOf(parent.summary, kVersionKey);
}

/// Each costs two lists of the table's files.
constexpr size_t kMostCompactionsSkipped = 8;

/// The steps from `from` to now, less those between snapshots that have the same rows. Nothing if
/// there are no such snapshots on the way, or too many.
Result<std::optional<std::vector<PlaceChange>>> ChangesAroundCompactions(
    const Table& table, const iceberg::Snapshot* from) {
  const std::vector<const iceberg::Snapshot*> ancestry = table.metadata().Ancestry();
  const size_t oldest = std::ranges::find(ancestry, from) - ancestry.begin();
  if (oldest == ancestry.size()) return std::nullopt;
  std::vector<std::pair<size_t, size_t>> stretches;  // Ages of first and last snapshots.
  bool has_compaction = false;
  for (size_t age = oldest; age > 0; --age) {
    const iceberg::Snapshot& next = *ancestry[age - 1];
    if (next.schema_id != from->schema_id) return std::nullopt;
    if (HasSameRows(*ancestry[age], next)) {
      has_compaction = true;
    } else if (!stretches.empty() && stretches.back().second == age) {
      stretches.back().second = age - 1;
    } else {
      stretches.emplace_back(age, age - 1);
    }
  }
  if (!has_compaction || stretches.size() > kMostCompactionsSkipped) return std::nullopt;
  std::vector<PlaceChange> steps;
  steps.reserve(stretches.size());
  for (const auto& [first, last] : stretches) {
    steps.push_back(PODIUM_TRY(PlaceChange::Between(table, ancestry[first], ancestry[last])));
  }
  return steps;
}

}  // namespace

Result<Changes> ChangesBetween(const Table& table, const iceberg::Snapshot* from,
                               const iceberg::Snapshot* to) {
  return ChangesOf(table, PODIUM_TRY(PlaceChange::Between(table, from, to)));
}

Result<std::optional<Changes>> ChangesSince(const Table& table, const std::string& version) {
  const iceberg::Snapshot* from = table.SnapshotOf(version);
  if (from == nullptr || from->schema_id != table.schema().id) return std::nullopt;
  const PlaceChange direct =
      PODIUM_TRY(PlaceChange::Between(table, from, table.metadata().CurrentSnapshot()));
  if (direct.overwrites_files) return std::nullopt;
  std::optional<std::vector<PlaceChange>> steps;
  if (direct.removes_files) steps = PODIUM_TRY(ChangesAroundCompactions(table, from));
  if (!steps) return PODIUM_TRY(ChangesOf(table, direct));

  PlaceChange around;
  for (const PlaceChange& change : *steps) {
    around.written.append_range(change.written);
    around.deleted.append_range(change.deleted);
    around.removes_files |= change.removes_files;
  }
  if (around.rows() >= direct.rows()) return PODIUM_TRY(ChangesOf(table, direct));
  // A row that was added and removed again is in neither version, so it must not show even as
  // gross.
  const bool may_cancel = steps->size() > 1 && !around.deleted.empty();
  around.removes_files |= may_cancel;
  Changes changes = PODIUM_TRY(ChangesOf(table, around));
  if (may_cancel) {
    changes.gross_added = changes.added;
    changes.gross_removed = changes.removed;
  }
  return changes;
}

}  // namespace podium::lake
