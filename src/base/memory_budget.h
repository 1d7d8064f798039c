#pragma once

// How `memory_limit` is shared out. It bounds the process, so there is one budget per process.
// Whatever can grow with the data takes its size from here, and an engine gets what is left. Near
// the limit, a thread hands freed memory back to the kernel. Any thread may call the functions.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/result.h"
#include "base/time.h"

namespace podium {

/// Sets the limit, or lifts it. A session does so before it opens its engine.
void SetMemoryLimit(std::optional<int64_t> bytes);
std::optional<int64_t> MemoryLimit();

/// What holds memory that DuckDB does not count.
enum class MemoryUse {
  kEvents,      ///< A feature group's events, while they are swept.
  kIndexing,    ///< The entries of a record index, while they are sorted.
  kKeyedState,  ///< RocksDB's block cache and write buffers.
  kCaches,      ///< Rows, footers, manifests and deletes that are kept between statements.
};

/// The most that all holders of one use take together: a share of the limit, or a fixed size
/// where there is none.
int64_t MemoryFor(MemoryUse use);

/// Keeps memory from the engines while it lasts. It is for what grows during a statement; what is
/// held between statements is measured.
class MemoryReservation {
 public:
  explicit MemoryReservation(int64_t bytes);
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation();

  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_;
};

/// How many threads an engine may run: each holds buffers that DuckDB does not count.
int ThreadsWithinLimit();

/// What one engine may take: the limit, less all else that the process holds or has reserved.
/// One thread at a time.
class EngineAllowance {
 public:
  /// Before each statement. Gives the allowance; nothing without a limit. `engine_bytes` is what
  /// the engine holds by its own count, and is seldom asked for.
  std::optional<int64_t> Revise(const std::function<int64_t()>& engine_bytes);

 private:
  Micros measured_at_ = 0;
  int64_t outside_ = 0;             ///< As last measured.
  int64_t outside_unreserved_ = 0;  ///< Likewise, when nothing was reserved.
};

/// While one lasts, an engine's allowance is the whole limit. The process may then pass the limit
/// by what it holds besides.
class FullAllowance {
 public:
  FullAllowance();
  FullAllowance(const FullAllowance&) = delete;
  FullAllowance& operator=(const FullAllowance&) = delete;
  ~FullAllowance();
};

/// Does `work`, and if an engine's allowance is too small for it, does it again with a full one.
auto RetryIfOutOfMemory(const auto& work) {
  auto done = work();
  if (done || done.error().code != Code::kOutOfMemory || !MemoryLimit()) return done;
  const FullAllowance full;
  return work();
}

/// DuckDB does not count the values that an expression makes. While one of these lasts, this
/// thread's large allocations fail if they would take the process past the limit.
class AllocationGuard {
 public:
  static constexpr size_t kLargeBytes = 1 << 20;

  AllocationGuard();
  AllocationGuard(const AllocationGuard&) = delete;
  AllocationGuard& operator=(const AllocationGuard&) = delete;
  ~AllocationGuard();

  /// For the program's `malloc` to ask of each large allocation.
  static bool Allows(size_t bytes);

 private:
  AllocationGuard* outer_;
  int64_t allowed_bytes_ = 0;
};

}  // namespace podium
