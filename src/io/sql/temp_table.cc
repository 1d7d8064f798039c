#include "io/sql/temp_table.h"

#include <utility>

#include "io/sql/executor.h"

namespace podium::sql {

Result<TempTable> TempTable::Create(Engine& engine, std::string_view stem,
                                    const std::string& query) {
  Relation name = Relation::Named(engine.UniqueName(stem));
  const int64_t rows =
      PODIUM_TRY(engine.executor().CreateTable(name, query, Visibility::kEngineOnly));
  return TempTable(engine, std::move(name), rows);
}

TempTable::TempTable(Engine& engine, Relation name, int64_t rows)
    : engine_(&engine), name_(std::move(name)), rows_(rows) {}

TempTable::TempTable(TempTable&& other) noexcept
    : engine_(std::exchange(other.engine_, nullptr)),
      name_(std::move(other.name_)),
      rows_(other.rows_) {}

TempTable& TempTable::operator=(TempTable&& other) noexcept {
  std::swap(engine_, other.engine_);
  std::swap(name_, other.name_);
  std::swap(rows_, other.rows_);
  return *this;
}

TempTable::~TempTable() {
  // A table that cannot be dropped still goes with the engine.
  if (engine_ != nullptr) std::ignore = engine_->executor().DropTable(name_);
}

}  // namespace podium::sql
