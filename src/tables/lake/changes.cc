#include "tables/lake/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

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

/// More would take memory from the tables that are still to be built.
constexpr int64_t kMostRemembered = 500'000;

std::string TempTableFor(const TableName& name) {
  return "podium_removed_" + HashHex(name.ToString());
}

std::string VersionPair(const std::string& from, const std::string& to) {
  return sql::QuoteText(from + " " + to);
}

/// The `count` rows that were removed between `version` and the table's own, if all were
/// remembered.
std::optional<sql::Relation> RecallRemoved(const Table& table, const std::string& version,
                                           int64_t count) {
  sql::Engine& engine = table.services().engine;
  if (count == 0 || !engine.executor().capabilities().uses_local_caches) return std::nullopt;
  const std::string kept = TempTableFor(table.name());
  const std::string step = VersionPair(version, table.version());
  sql::Relation rows = PODIUM_RELATION("SELECT {columns} FROM {kept} WHERE _position = {step}",
                                       sql::QuoteNames(sql::NamesOf(table.columns())), kept, step);
  // It fails if nothing of this table was remembered.
  const Result<int64_t> found = engine.Integer(PODIUM_SQL("SELECT count(*) FROM {rows}", rows));
  if (found.value_or(0) != count) return std::nullopt;
  return rows;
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
                  .gross_removed = deleted.empty() ? sql::Relation() : removed,
                  .gross_added_rows = CountRows(written),
                  .gross_removed_rows = CountRows(deleted)};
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

Result<void> RememberRemoved(const TableWriter& writer, const sql::Relation& rows) {
  const Table& base = *writer.base();
  sql::Engine& engine = base.services().engine;
  if (!engine.executor().capabilities().uses_local_caches) return {};
  const std::string kept = TempTableFor(base.name());
  const std::string step = VersionPair(base.version(), writer.version());
  // No column of a table can have the name of `kPosition`.
  return engine.Execute(PODIUM_SQL(R"(
      CREATE OR REPLACE TEMP TABLE {kept} AS
      SELECT {columns}, {step} AS _position FROM {rows} LIMIT {kMostRemembered})",
                                   kept, sql::QuoteNames(sql::NamesOf(base.columns())), step, rows,
                                   kMostRemembered));
}

}  // namespace podium::lake
