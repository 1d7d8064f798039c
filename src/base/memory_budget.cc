#include "base/memory_budget.h"

#include <atomic>
#include <utility>

namespace podium {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

std::atomic<int64_t> process_memory_limit = 0;  // 0 is none.

struct MemoryShare {
  int64_t parts_of_limit;
  int64_t without_limit;
};

MemoryShare ShareOf(MemoryUse use) {
  switch (use) {
    case MemoryUse::kEvents:
      return {4, 1000 * kMegabyte};
    case MemoryUse::kIndexing:
      return {8, 500 * kMegabyte};
    case MemoryUse::kKeyedState:
    case MemoryUse::kCaches:
      return {32, 128 * kMegabyte};
  }
  std::unreachable();
}

}  // namespace

void SetMemoryLimit(std::optional<int64_t> bytes) { process_memory_limit = bytes.value_or(0); }

std::optional<int64_t> MemoryLimit() {
  const int64_t bytes = process_memory_limit;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

int64_t MemoryFor(MemoryUse use) {
  const MemoryShare share = ShareOf(use);
  const std::optional<int64_t> limit = MemoryLimit();
  return limit ? *limit / share.parts_of_limit : share.without_limit;
}

}  // namespace podium
