#include "online/sync/delta.h"

#include "base/text.h"
#include "engine/temp_table.h"
#include "lake/changes.h"
#include "stage/inputs.h"

namespace podium::online {

Result<Delta> ReadDelta(const lake::Table& table, const std::string& held,
                        const Projection& projection) {
  if (held == table.version()) return Delta{.version = held};
  std::optional<lake::Changes> changes;
  if (!held.empty()) changes = PODIUM_TRY(lake::ChangesSince(table, held));
  return ReadEntries(table, changes ? changes->touched : "", projection);
}

Result<Delta> ReadEntries(const lake::Table& table, const std::string& touched,
                          const Projection& projection) {
  Delta delta{.version = table.version(), .is_whole = touched.empty()};
  engine::Engine& engine = table.services().engine;
  std::string rows = PODIUM_TRY(table.Scan());
  std::optional<engine::TempTable> keys;
  if (!delta.is_whole) {
    keys = PODIUM_TRY(engine::TempTable::Create(
        engine, "keys",
        Format("SELECT DISTINCT {} AS _key FROM {} WHERE _key IS NOT NULL", projection.key,
               touched)));
    PODIUM_TRY(engine.ForEachBatch("FROM " + keys->name(), [&](const engine::Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row)
        delta.entries[std::string(batch[0].Text(row))];
    }));
    rows =
        Format("(FROM {} WHERE {})", rows, stage::IsAmong(projection.key, "FROM " + keys->name()));
  }
  PODIUM_TRY(engine.ForEachBatch(projection.query(rows), [&](const engine::Batch& batch) {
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
  return {"entity", [](const std::string& rows) { return "SELECT entity, record FROM " + rows; }};
}

}  // namespace podium::online
