#pragma once

// What an engine holds, for this folder only.

#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/sql/engine.h"
#include "io/sql/engine_memory.h"
#include "io/sql/handles.h"
#include "io/sql/repeats/own_executor.h"

namespace podium::sql {

/// A connection, and all else that belongs to the one thread that uses it.
struct Client {
  const Engine* engine = nullptr;
  Connection connection;
  std::string catalog = "memory";
  Executor* executor = nullptr;
  std::optional<size_t> error_offset;
  bool keeps_functions = false;  ///< While a memo is being made.
};

struct Engine::State {
  struct MemoSlot {
    std::mutex mutex;  ///< Held while the value is made.
    std::shared_ptr<void> value;
  };

  /// That of the calling thread's `Worker`, or else `main`.
  [[nodiscard]] Client& client() {
    return of_worker != nullptr && of_worker->engine->state_.get() == this ? *of_worker : main;
  }

  void FitMemory() {
    if (memory) memory->Fit();
  }

  Result<QueryResult> Query(const std::string& statement);
  /// Hands `use` a kept plan of the statement, or else a new one.
  Result<void> Prepare(const std::string& statement, const UseStatement& use);
  /// Nothing if no plan of `sql` is kept.
  std::optional<Result<void>> UseKeptPlan(const std::string& sql, const UseStatement& use);
  void Trace(const std::string& sql, Micros start) const;
  void NoteFunction(bool is_named, std::function<void()> release);

  static inline thread_local Client* of_worker = nullptr;

  Owned<duckdb_database, duckdb_close> database;
  std::optional<EngineMemory> memory;  ///< If it shares the process's limit.
  std::string spill_folder;
  Client main;
  std::optional<OwnExecutor> embedded;
  std::atomic<int64_t> names_given = 0;
  std::atomic<int64_t> definitions = 0;
  std::atomic<int> all_threads = 0;  ///< Set only while it uses one.
  const bool trace = std::getenv("PODIUM_TRACE_SQL") != nullptr;

  std::mutex mutex;  ///< Guards what follows.
  std::vector<std::unique_ptr<Client>> idle_clients;
  std::vector<std::function<void()>> releases;
  std::vector<std::shared_ptr<const void>> kept;
  std::vector<std::shared_ptr<const void>> kept_for_good;
  std::map<std::string, MemoSlot> memos;
};

}  // namespace podium::sql
