#pragma once

#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// A query's rows, held by the engine's executor, which spills them past its memory limit. Dropped
/// with this object.
class TempTable {
 public:
  static Result<TempTable> Create(Engine& engine, std::string_view stem, const std::string& query);

  TempTable(TempTable&& other) noexcept;
  TempTable& operator=(TempTable&& other) noexcept;
  ~TempTable();

  [[nodiscard]] const Relation& name() const { return name_; }

  /// As created.
  [[nodiscard]] int64_t rows() const { return rows_; }

 private:
  TempTable(Engine& engine, Relation name, int64_t rows);

  Engine* engine_;
  Relation name_;
  int64_t rows_;
};

}  // namespace podium::sql
