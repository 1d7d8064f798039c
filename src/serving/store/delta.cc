#include "serving/store/delta.h"

#include "io/sql/sql_format.h"
#include "io/sql/temp_table.h"
#include "stages/step/inputs.h"
#include "tables/lake/changes.h"

namespace podium::serving {

Result<Delta> ReadDelta(const lake::Table& table, const std::string& held,
                        const Projection& projection) {
  if (held == table.version()) return Delta{.version = held};
  std::optional<lake::Changes> changes;
  if (!held.empty()) changes = PODIUM_TRY(lake::ChangesSince(table, held));
  return ReadEntries(table, changes ? changes->touched : sql::Relation(), projection);
}

Result<Delta> ReadEntries(const lake::Table& table, const sql::Relation& touched,
                          const Projection& projection) {
  Delta delta{.version = table.version(), .is_whole = touched.empty()};
  sql::Engine& engine = table.services().engine;
  sql::Relation rows = PODIUM_TRY(table.Scan());
  std::optional<sql::TempTable> keys;
  if (!delta.is_whole) {
    keys = PODIUM_TRY(sql::TempTable::Create(
        engine, "keys",
        PODIUM_SQL("SELECT DISTINCT {key} AS _key FROM {touched} WHERE _key IS NOT NULL",
                   projection.key, touched)));
    PODIUM_TRY(engine.ForEachBatch(keys->name().SelectAll(), [&](const sql::Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row)
        delta.entries[std::string(batch[0].Text(row))];
    }));
    const std::string is_touched = step::IsAmong(projection.key, keys->name().SelectAll());
    rows = PODIUM_RELATION("FROM {rows} WHERE {is_touched}", rows, is_touched);
  }
  PODIUM_TRY(engine.ForEachBatch(projection.query(rows), [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (batch[0].IsNull(row)) continue;
      std::optional<std::string>& bytes = delta.entries[std::string(batch[0].Text(row))];
      if (!bytes) bytes.emplace();
      if (projection.append) {
        projection.append(batch, row, *bytes);
      } else if (!batch[1].IsNull(row)) {
        *bytes = batch[1].Text(row);
      }
    }
  }));
  return delta;
}

Projection ValuesProjection() {
  return {"entity", [](const sql::Relation& rows) {
            return PODIUM_SQL("SELECT entity, record FROM {rows}", rows);
          }};
}

}  // namespace podium::serving
