#pragma once

#include "io/sql/executor.h"

namespace podium::sql {

/// Leaves all the work to the engine's own DuckDB, as one task with one shard.
class EmbeddedExecutor : public Executor {
 public:
  explicit EmbeddedExecutor(Engine& engine) : engine_(engine) {}

  [[nodiscard]] Capabilities capabilities() const override {
    return {.shares_memory = true,
            .uses_local_caches = true,
            .runs_duckdb_sql = true,
            .has_asof_join = true};
  }
  [[nodiscard]] bool Distributes(const std::string& /*query*/) const override { return false; }
  Result<std::string> Localize(const std::string& statement) override { return statement; }

  Result<int64_t> CreateTable(const Relation& table, const std::string& query,
                              Visibility visibility) override;
  Result<int64_t> Insert(const Relation& table, const std::string& query) override;
  Result<int64_t> Delete(const Relation& table, const std::string& predicate) override;
  Result<void> DropTable(const Relation& table) override;

  Result<Relation> Shard(const Relation& rows, const std::string& /*key*/,
                         int64_t /*total*/) override {
    return rows;
  }
  Result<Relation> InTasks(const std::string& query) override { return Relation::Query(query); }
  Result<Relation> Substitute(const Relation& rows, const std::string& /*own_dialect*/) override {
    return rows;
  }

 private:
  Engine& engine_;
};

}  // namespace podium::sql
