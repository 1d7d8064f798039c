#include "io/sql/temp_table.h"

#include "io/sql/executor.h"
#include "io/sql/repeats.h"
#include "io/sql/repeats/own_executor.h"

namespace podium::sql {

Result<TempTable> TempTable::Create(Engine& engine, std::string_view stem,
                                    const std::string& query) {
  if (IsRepeating(engine) && !DatabaseTables::AreWanted()) {
    const auto held = PODIUM_TRY(OwnExecutor::Of(engine).tables.Create(query));
    if (held) return TempTable(engine, held->name, held->rows);
  }
  const Relation name = Relation::Named(engine.UniqueName(stem));
  const int64_t rows =
      PODIUM_TRY(engine.executor().CreateTable(name, query, Visibility::kEngineOnly));
  return TempTable(engine, name, rows);
}

void TempTable::Drop::operator()(Engine* engine) const {
  if (OwnExecutor::Of(*engine).tables.Drop(name)) return;
  // A table that cannot be dropped still goes with the engine.
  std::ignore = engine->executor().DropTable(name);
}

}  // namespace podium::sql
