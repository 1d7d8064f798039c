#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// A query's rows, held by the engine's executor, which spills them past its memory limit. Dropped
/// with this object.
class TempTable {
 public:
  static Result<TempTable> Create(Engine& engine, std::string_view stem, const std::string& query);

  [[nodiscard]] const Relation& name() const { return owner_.get_deleter().name; }

  /// As created.
  [[nodiscard]] int64_t rows() const { return rows_; }

 private:
  struct Drop {
    Relation name;
    void operator()(Engine* engine) const;
  };

  TempTable(Engine& engine, const Relation& name, int64_t rows)
      : owner_(&engine, {name}), rows_(rows) {}

  std::unique_ptr<Engine, Drop> owner_;
  int64_t rows_;
};

}  // namespace podium::sql
