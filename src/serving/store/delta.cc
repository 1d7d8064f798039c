#include "serving/store/delta.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "tables/lake/changes.h"
#include "tables/state/record_index.h"

namespace podium::serving {
namespace {

Result<std::optional<lake::Changes>> ChangesSinceHeld(const lake::Table& table,
                                                      const std::string& held) {
  if (held.empty()) return std::nullopt;
  return lake::ChangesSince(table, held);
}

/// Names the keys that `query` gives, so that those which get no bytes are removed.
Result<void> AddKeys(sql::Engine& engine, const std::string& query, Delta& delta) {
  return engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (!batch[0].IsNull(row)) delta.entries.try_emplace(std::string(batch[0].Text(row)));
    }
  });
}

}  // namespace

Result<Delta> ReadRecords(const lake::Table& table, const std::string& held) {
  if (held == table.version()) return Delta{.version = held};
  const std::optional<lake::Changes> changes = PODIUM_TRY(ChangesSinceHeld(table, held));
  Delta delta{.version = table.version(), .is_whole = !changes};
  sql::Engine& engine = table.services().engine;
  // An entity has one row. So if that is removed and none is added, it is gone.
  if (changes && !changes->gross_removed.empty()) {
    const sql::Relation& removed = changes->gross_removed;
    PODIUM_TRY(AddKeys(engine, PODIUM_SQL("SELECT entity FROM {removed}", removed), delta));
  }
  const sql::Relation rows = changes ? changes->gross_added : PODIUM_TRY(table.Scan());
  PODIUM_TRY(engine.ForEachBatch(PODIUM_SQL("SELECT entity, record FROM {rows}", rows),
                                 [&](const sql::Batch& batch) {
                                   for (size_t row = 0; row < batch.rows(); ++row) {
                                     if (batch[0].IsNull(row)) continue;
                                     delta.entries[std::string(batch[0].Text(row))] =
                                         batch[1].IsNull(row) ? "" : batch[1].Text(row);
                                   }
                                 }));
  return delta;
}

Result<Delta> ReadDelta(const std::string& index_folder, const lake::Table& table,
                        const std::string& held, const Projection& projection) {
  if (held == table.version()) return Delta{.version = held};
  const std::optional<lake::Changes> changes = PODIUM_TRY(ChangesSinceHeld(table, held));
  return ReadEntries(index_folder, table, changes ? changes->touched : sql::Relation(), projection);
}

Result<Delta> ReadEntries(const std::string& index_folder, const lake::Table& table,
                          const sql::Relation& touched, const Projection& projection) {
  Delta delta{.version = table.version(), .is_whole = touched.empty()};
  sql::Engine& engine = table.services().engine;
  sql::Relation rows;
  std::optional<sql::TempTable> keys;
  if (delta.is_whole) {
    rows = PODIUM_TRY(table.Scan());
  } else {
    keys = PODIUM_TRY(sql::TempTable::Create(
        engine, "keys",
        PODIUM_SQL("SELECT DISTINCT {key_columns} FROM {touched} WHERE {key} IS NOT NULL",
                   sql::QuoteNames(projection.key_columns), touched, projection.key)));
    if (keys->rows() == 0) return delta;
    PODIUM_TRY(
        AddKeys(engine, PODIUM_SQL("SELECT {key} FROM {keys}", projection.key, *keys), delta));
    rows = PODIUM_TRY(lake::RecordIndex(index_folder, table, projection.key_columns)
                          .ReadOnly()
                          .Lookup(keys->name()));
  }
  PODIUM_TRY(engine.ForEachBatch(projection.query(rows), [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (batch[0].IsNull(row)) continue;
      std::optional<std::string>& bytes = delta.entries[std::string(batch[0].Text(row))];
      if (!bytes) bytes.emplace();
      projection.append(batch, row, *bytes);
    }
  }));
  return delta;
}

}  // namespace podium::serving
