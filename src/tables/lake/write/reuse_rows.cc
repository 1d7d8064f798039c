// How a table gets other columns without rewriting its files. Its rows are computed as for any
// rebuild and compared with the stored ones, so the result is a rebuild's whatever the change was.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/row_digest.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "tables/lake/integrity/damage.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {
namespace {

/// A file cannot outlive a column that it is partitioned by.
bool CanKeepFiles(const Contents& stored, const iceberg::TableMetadata& draft) {
  const auto binds = [&](const iceberg::DataFile& file) {
    return draft.FindSpec(file.spec_id)->BindsTo(draft.CurrentSchema());
  };
  return std::ranges::all_of(stored.delete_files, binds) &&
         std::ranges::all_of(stored.live, [&](const Slice& slice) { return binds(*slice.file); });
}

/// Stored rows read a new column as null, so no more of them can stay than it has nulls.
int64_t MostThatCanStay(const Slices& staged, const iceberg::Schema& before,
                        const iceberg::Schema& after) {
  int64_t most = CountRows(staged);
  for (const iceberg::Field& field : after.fields) {
    if (before.FindById(field.id) != nullptr) continue;
    int64_t nulls = 0;
    for (const Slice& slice : staged) {
      const auto count = slice.file->null_counts.find(field.id);
      nulls += count == slice.file->null_counts.end() ? slice.rows.size() : count->second;
    }
    most = std::min(most, nulls);
  }
  return most;
}

/// Each row's position, a 128-bit digest of its values, and its number among equal rows.
Result<sql::Relation> Digests(Services services, const iceberg::Schema& schema,
                              const Slices& slices) {
  std::vector<std::string> names(schema.fields.size());
  std::ranges::transform(schema.fields, names.begin(),
                         [](const auto& field) { return field.name; });
  const std::string digest = sql::RowDigest(names);
  const sql::Relation rows = PODIUM_TRY(ScanSql(services, schema, slices, Positions::kInclude));
  return PODIUM_RELATION(R"(
      SELECT *, row_number() OVER (PARTITION BY digest ORDER BY place) AS nth
      FROM (SELECT _position AS place, {digest} AS digest FROM {rows}))",
                         digest, rows);
}

/// The positions that have no equal row on the other side: `removed` of `stored`, and `added` of
/// `staged`.
Result<sql::TempTable> Compare(Services services, const iceberg::Schema& schema,
                               const Slices& stored, const Slices& staged) {
  const sql::Relation earlier = PODIUM_TRY(Digests(services, schema, stored));
  const sql::Relation later = PODIUM_TRY(Digests(services, schema, staged));
  const std::string unmatched = PODIUM_SQL(R"(
      SELECT earlier.place AS removed, later.place AS added
      FROM {earlier} AS earlier FULL JOIN {later} AS later USING (digest, nth)
      WHERE earlier.place IS NULL OR later.place IS NULL)",
                                           earlier, later);
  return sql::TempTable::Create(services.engine, "differences", unmatched);
}

}  // namespace

Result<int64_t> TableWriter::ReuseEqualRows() {
  // Only DuckDB has the sort keys that rows are compared by.
  if (!services_.engine.executor().capabilities().runs_duckdb_sql) return 0;
  // Replacing a table must work even if its files are damaged.
  const Contents* stored = change_.remove_all ? base_->contents().value_or(nullptr) : nullptr;
  if (stored == nullptr || !CanKeepFiles(*stored, change_.draft)) return 0;
  const iceberg::Schema schema = change_.draft.CurrentSchema();
  const int64_t stored_rows = CountRows(stored->live);
  const auto is_most = [&](int64_t rows) { return rows > 0 && rows * 2 >= stored_rows; };
  if (!is_most(MostThatCanStay(added_, base_->schema(), schema))) return 0;

  if (!CheckForDamage(services_, stored->live)) return 0;

  for (uint32_t number = 0; Slice& slice : added_) slice.number = number++;
  const Result<sql::TempTable> differences = Compare(services_, schema, stored->live, added_);
  if (!differences) return 0;
  const auto read = [&](const char* side, RowsByFile& rows) {
    const std::string query =
        PODIUM_SQL("SELECT {side} FROM {differences} WHERE {side} IS NOT NULL", side, *differences);
    return ReadPositions(services_.engine, query, rows);
  };
  RowsByFile removed;
  const int64_t staying = stored_rows - PODIUM_TRY(read("removed", removed));
  if (!is_most(staying)) return 0;

  change_.remove_all = false;
  deleted_ = std::move(removed);
  RowsByFile added;
  PODIUM_TRY(read("added", added));
  Slices mixed;
  for (Slice& slice : std::exchange(added_, {})) {
    slice.rows = std::move(added[slice.number]);
    (slice.IsWholeFile() ? added_ : mixed).push_back(std::move(slice));
  }
  if (CountRows(mixed) > 0)
    PODIUM_TRY(Append(PODIUM_TRY(ScanSql(services_, schema, mixed)).SelectAll()));
  for (const Slice& slice : mixed) files_->Discard(slice.file->path);
  return staying;
}

}  // namespace podium::lake
