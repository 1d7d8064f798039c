// How a table gets other columns without rewriting its files. Its rows are computed as for any
// rebuild and compared with the stored ones, so the result is a rebuild's whatever the change was.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "io/sql/vector.h"
#include "tables/lake/integrity/bucket_damage.h"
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
Result<std::string> Digests(Services services, const iceberg::Schema& schema, const Slices& rows) {
  // Without a text among its parts, a short key is a number and not bytes.
  std::vector<std::string> keys = {"'', 'ASC NULLS LAST'"};
  keys.reserve(schema.fields.size() + 1);
  for (const iceberg::Field& field : schema.fields) {
    keys.push_back(sql::QuoteName(field.name) + ", 'ASC NULLS LAST'");
  }
  return Format(
      "(SELECT *, row_number() OVER (PARTITION BY digest ORDER BY place) AS nth FROM "
      "(SELECT {} AS place, md5_number(create_sort_key({})) AS digest FROM {}))",
      kPosition, Join(keys, ", "),
      PODIUM_TRY(ScanSql(services, schema, rows, Positions::kInclude)));
}

/// The positions that have no equal row on the other side: `gone` of `stored`, `came` of `staged`.
Result<sql::TempTable> Compare(Services services, const iceberg::Schema& schema,
                               const Slices& stored, const Slices& staged) {
  return sql::TempTable::Create(
      services.engine, "differences",
      Format("SELECT stored.place AS gone, staged.place AS came FROM {} AS stored FULL JOIN {} AS "
             "staged USING (digest, nth) WHERE stored.place IS NULL OR staged.place IS NULL",
             PODIUM_TRY(Digests(services, schema, stored)),
             PODIUM_TRY(Digests(services, schema, staged))));
}

/// `staged` with only the rows that came.
Result<Slices> NewRows(sql::Engine& engine, const sql::TempTable& differences, Slices staged) {
  for (Slice& slice : staged) slice.rows = RowSet();
  PODIUM_TRY(engine.ForEachBatch(
      PODIUM_SQL("SELECT came FROM {name} WHERE came IS NOT NULL", differences.name()),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          const auto position = batch[0].At<int64_t>(row);
          staged[position >> 32].rows.Add(static_cast<uint32_t>(position));
        }
      }));
  return staged;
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

  if (!CheckForDamage(services_.store, stored->live) ||
      !CheckBucketForDamage(services_.store, stored->live))
    return 0;

  for (uint32_t number = 0; Slice& slice : added_) slice.number = number++;
  const Result<sql::TempTable> differences = Compare(services_, schema, stored->live, added_);
  if (!differences) return 0;
  const std::string gone =
      PODIUM_SQL("SELECT gone FROM {name} WHERE gone IS NOT NULL", differences->name());
  const int64_t staying =
      stored_rows -
      PODIUM_TRY(services_.engine.Integer(PODIUM_SQL("SELECT count(*) FROM ({gone})", gone)));
  if (!is_most(staying)) return 0;

  change_.remove_all = false;
  PODIUM_TRY(Delete(gone));
  Slices mixed;
  for (Slice& slice :
       PODIUM_TRY(NewRows(services_.engine, *differences, std::exchange(added_, {})))) {
    (slice.IsWholeFile() ? added_ : mixed).push_back(std::move(slice));
  }
  if (CountRows(mixed) > 0) PODIUM_TRY(Append(PODIUM_TRY(ScanSql(services_, schema, mixed))));
  for (const Slice& slice : mixed) files_->Discard(slice.file->path);
  return staying;
}

}  // namespace podium::lake
