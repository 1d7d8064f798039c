#include "io/sql/temp_table.h"

#include "io/sql/executor.h"

namespace podium::sql {

Result<TempTable> TempTable::Create(Engine& engine, std::string_view stem,
                                    const std::string& query) {
  const Relation name = Relation::Named(engine.UniqueName(stem));
  const int64_t rows =
      PODIUM_TRY(engine.executor().CreateTable(name, query, Visibility::kEngineOnly));
  return TempTable(engine, name, rows);
}

void TempTable::Drop::operator()(Engine* engine) const {
  // A table that cannot be dropped still goes with the engine.
  std::ignore = engine->executor().DropTable(name);
}

}  // namespace podium::sql
