#pragma once

// Stages state their work once, in DuckDB's SQL. The engine binds each statement, and its executor
// decides where the rows are read and written: in this process, or on other machines.

#include <cstdint>
#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "io/sql/engine.h"
#include "io/sql/function.h"
#include "io/sql/relation.h"

namespace podium::sql {

/// The ways in which executors differ that a caller may have to plan for.
struct Capabilities {
  /// Functions and sources run in this process, and may use what it holds in memory. Otherwise only
  /// portable ones run, in tasks, and the rows may be too many to bring here.
  bool shares_memory = false;
  /// Local indexes, and rows kept from one table's step for the next, save it work.
  bool uses_local_caches = false;
  /// DuckDB's SQL runs as it is written. Otherwise it is translated, and `Substitute` applies.
  bool runs_duckdb_sql = false;
  bool has_asof_join = false;
};

/// Whether cursors, which have connections of their own, can read a table.
enum class Visibility { kEngineOnly, kCursorsToo };

/// One thread at a time.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual Capabilities capabilities() const = 0;

  /// Whether other machines would compute `query`.
  [[nodiscard]] virtual bool Distributes(const std::string& query) const = 0;

  /// Computes a query that is distributed, and gives one by which the engine reads the result. Any
  /// other statement comes back as it is. The engine calls this on all that it runs.
  [[nodiscard]] virtual Result<std::string> Localize(const std::string& statement) = 0;

  /// Working tables, named by `Engine::UniqueName`. These count the rows that they add or delete.
  [[nodiscard]] virtual Result<int64_t> CreateTable(const Relation& table, const std::string& query,
                                                    Visibility visibility) = 0;
  [[nodiscard]] virtual Result<int64_t> Insert(const Relation& table, const std::string& query) = 0;
  [[nodiscard]] virtual Result<int64_t> Delete(const Relation& table,
                                               const std::string& predicate) = 0;
  [[nodiscard]] virtual Result<void> DropTable(const Relation& table) = 0;

  /// Deals rows out for `InTasks`, so that those with one `key`, as text, meet in one task.
  /// Relations that a task reads together must state the same rough `total` of rows. An empty key
  /// deals them out anyhow.
  [[nodiscard]] virtual Result<Relation> Shard(const Relation& rows, const std::string& key,
                                               int64_t total) = 0;

  /// The rows of `query`, which DuckDB runs, with the portable functions that it calls. It must
  /// either treat each row of one relation alone, or read only sharded relations and treat each key
  /// alone.
  [[nodiscard]] virtual Result<Relation> InTasks(const std::string& query) = 0;

  /// `rows`, for which an executor that has a dialect of its own runs `own_dialect` instead.
  [[nodiscard]] virtual Result<Relation> Substitute(const Relation& rows,
                                                    const std::string& own_dialect) = 0;

  /// What the engine knows, for an executor that must tell other machines.
  virtual void NoteFunction(const std::string& /*name*/,
                            const std::weak_ptr<Portable>& /*function*/) {}
  virtual void NoteView(const std::string& /*qualified_name*/, const Relation& /*rows*/) {}
  virtual void NoteClock(Micros /*now*/) {}

  /// Says that none of its working tables will be read again.
  virtual void Release() {}
};

/// Gives the engine another executor for as long as it lasts.
class ExecutorScope {
 public:
  ExecutorScope(Engine& engine, Executor& executor)
      : engine_(engine), before_(engine.ExchangeExecutor(executor)) {}
  ExecutorScope(const ExecutorScope&) = delete;
  ExecutorScope& operator=(const ExecutorScope&) = delete;
  ~ExecutorScope() { engine_.ExchangeExecutor(before_); }

 private:
  Engine& engine_;
  Executor& before_;
};

/// Keeps the engine's work in this process, as for Podium's own small records.
class EmbeddedScope : public ExecutorScope {
 public:
  explicit EmbeddedScope(Engine& engine) : ExecutorScope(engine, engine.embedded()) {}
};

}  // namespace podium::sql
