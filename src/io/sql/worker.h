#pragma once

#include <memory>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

struct Client;

/// Lets the thread that makes it use an engine while other threads do. As long as it lasts, that
/// thread has a connection, temporary tables and views of its own, and the embedded executor.
/// Functions, memos, the clock, the tables in `memory.main` and the memory limit are shared.
class Worker {
 public:
  /// The thread must have no other, and the engine must outlive it. Meanwhile no thread without
  /// one may run a statement.
  static Result<std::unique_ptr<Worker>> Start(Engine& engine);

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// The engine keeps the connection for the next worker.
  ~Worker();

 private:
  Worker(Engine& engine, std::unique_ptr<Client> client);

  Engine& engine_;
  std::unique_ptr<Client> client_;
};

}  // namespace podium::sql
