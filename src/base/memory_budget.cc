#include "base/memory_budget.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "base/process_memory.h"

namespace podium {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

/// The least of the limit that each of an engine's threads needs, and what it holds uncounted.
constexpr int64_t kLimitPerThread = 128 * kMegabyte;
constexpr int64_t kUncountedPerThread = 12 * kMegabyte;

/// About the most that one thread can fault in.
constexpr int64_t kBytesPerMillisecond = 2 * kMegabyte;

constexpr Micros kMeasuringInterval = kSecond / 4;

std::atomic<int64_t> process_memory_limit = 0;  // 0 is none.
std::atomic<int64_t> reserved_bytes = 0;
std::atomic<int> full_allowances = 0;
thread_local AllocationGuard* allocation_guard = nullptr;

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

/// Freed memory is worth keeping until the process nears the limit, since it is soon used again.
[[noreturn]] void ReleaseNearLimit() {
  for (int64_t least = 0;;) {  // Resident since the last release.
    const int64_t limit = MemoryLimit().value_or(INT64_MAX / 2);
    const int64_t resident = ResidentBytes();
    least = std::min(least, resident);
    const int64_t room = std::max(limit - (limit / 12), least + (limit / 32)) - resident;
    if (room <= 0) {
      ReleaseFreedMemory();
      least = ResidentBytes();
    }
    const int64_t pause = room / (kBytesPerMillisecond * ThreadsWithinLimit());
    std::this_thread::sleep_for(std::chrono::milliseconds(std::clamp<int64_t>(pause, 4, 250)));
  }
}

void StartReleasing() {
  // A thread starts with its maker's mask, and this one must leave signals to the others.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(ReleaseNearLimit).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void SetMemoryLimit(std::optional<int64_t> bytes) {
  constexpr int64_t kMostKeptPerThread = 256 << 20;
  process_memory_limit = bytes.value_or(0);
  const int64_t kept = bytes ? *bytes / 16 / ThreadsWithinLimit() : kMostKeptPerThread;
  KeepFreedMemory(std::min(kept, kMostKeptPerThread));
  static std::once_flag started;
  if (bytes) std::call_once(started, StartReleasing);
}

std::optional<int64_t> MemoryLimit() {
  const int64_t bytes = process_memory_limit;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

int64_t MemoryFor(MemoryUse use) {
  const MemoryShare share = ShareOf(use);
  const std::optional<int64_t> limit = MemoryLimit();
  return limit ? *limit / share.parts_of_limit : share.without_limit;
}

MemoryReservation::MemoryReservation(int64_t bytes) : bytes_(bytes) { reserved_bytes += bytes_; }

MemoryReservation::~MemoryReservation() { reserved_bytes -= bytes_; }

int ThreadsWithinLimit() {
  static const int64_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const int64_t fitting = MemoryLimit().value_or(INT64_MAX) / kLimitPerThread;
  return static_cast<int>(std::clamp<int64_t>(fitting, 1, cores));
}

std::optional<int64_t> EngineAllowance::Revise(const std::function<int64_t()>& engine_bytes) {
  const std::optional<int64_t> limit = MemoryLimit();
  if (!limit || full_allowances > 0) return limit;
  const int64_t margin = (*limit / 16) + (kUncountedPerThread * ThreadsWithinLimit());
  const int64_t least_outside = (*limit / 5) - margin;
  const int64_t reserved = reserved_bytes;
  if (const Micros now = WallClock(); std::abs(now - measured_at_) >= kMeasuringInterval) {
    const bool is_small = ResidentBytes() <= least_outside;
    outside_ = is_small ? least_outside : BytesInUse() - engine_bytes();
    // What is measured during a reservation may be part of it.
    if (reserved == 0 || measured_at_ == 0) outside_unreserved_ = outside_;
    measured_at_ = now;
  }
  const int64_t outside = std::max({least_outside, outside_, outside_unreserved_ + reserved});
  // It moves in steps, since each change is a statement.
  const int64_t step = std::max<int64_t>(*limit / 40, 1);
  return std::max((*limit - outside - margin) / step * step, *limit / 4);
}

FullAllowance::FullAllowance() { ++full_allowances; }

FullAllowance::~FullAllowance() { --full_allowances; }

AllocationGuard::AllocationGuard() : outer_(std::exchange(allocation_guard, this)) {}

AllocationGuard::~AllocationGuard() { allocation_guard = outer_; }

bool AllocationGuard::Allows(size_t bytes) {
  const int64_t limit = process_memory_limit;
  if (allocation_guard == nullptr || limit == 0) return true;
  const auto size = static_cast<int64_t>(std::min<size_t>(bytes, limit));
  // A modest query must not fail because others have filled the process.
  allocation_guard->allowed_bytes_ += size;
  if (allocation_guard->allowed_bytes_ <= limit / 16 || ResidentBytes() + size <= limit)
    return true;
  ReleaseFreedMemory();
  if (ResidentBytes() + size <= limit) return true;
  allocation_guard->allowed_bytes_ -= size;
  return false;
}

}  // namespace podium
