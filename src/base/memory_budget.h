#pragma once

// How `memory_limit` is shared out. It bounds the process, so there is one budget per process, and
// whatever can grow with the data takes its size from here. Any thread may call these.

#include <cstdint>
#include <optional>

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

}  // namespace podium
