#pragma once

#include <mutex>

#include "base/memory_budget.h"
#include "io/sql/handles.h"

namespace podium::sql {

/// Keeps a database's memory limit at its allowance from the process's budget. Thread-safe.
class EngineMemory {
 public:
  /// `connection` is for this object alone. `limit` is the one that the database has.
  EngineMemory(Connection connection, int64_t limit)
      : connection_(std::move(connection)), limit_(limit) {}

  /// Before each statement.
  void Fit();

 private:
  [[nodiscard]] int64_t CountHeldBytes() const;

  std::mutex mutex_;
  Connection connection_;
  EngineAllowance allowance_;
  int64_t limit_;
};

}  // namespace podium::sql
