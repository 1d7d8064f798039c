#include "serving/impressions/shared_queue.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "base/time.h"

namespace podium::serving {
namespace {

constexpr size_t kChunksAtOnce = 16;

/// How often a sender starts a new space for one chunk. The writer may take one that is still
/// empty.
constexpr int kMostSpacesTried = 3;

bool IsSpaceLost(const Result<void>& outcome) {
  return !outcome &&
         (outcome.error().code == Code::kConflict || outcome.error().code == Code::kNotFound);
}

Result<void> DrainQueue(Store& store, const std::string& space,
                        const std::function<Result<void>(std::string_view)>& keep) {
  const Lease lease{.writer = RandomUuid(), .overrides = true};
  PODIUM_TRY(store.Acquire(space, lease));
  for (size_t first = 0;; first += kChunksAtOnce) {
    std::vector<std::string> keys(kChunksAtOnce);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = std::to_string(first + i);
    const std::vector<std::string_view> wanted(keys.begin(), keys.end());
    const std::vector<Record> records = PODIUM_TRY(store.Get(space, wanted, &lease));
    std::string chunks;
    for (const Record& record : records) {
      if (record != nullptr) chunks += *record;
    }
    if (!chunks.empty()) PODIUM_TRY(keep(chunks));
    if (records.back() == nullptr) return store.Drop(space);
  }
}

}  // namespace

Result<void> QueueSender::Send(const std::string& chunk) {
  for (int attempt = 1;; ++attempt) {
    Result<void> put = Put(chunk);
    if (!IsSpaceLost(put)) return put;
    space_.clear();
    if (attempt == kMostSpacesTried) return put;
  }
}

Result<void> QueueSender::Put(const std::string& chunk) {
  if (space_.empty()) {
    lease_ = {.writer = RandomUuid()};
    std::string space = Format("{}{:016}-{}", kImpressionSpaces, WallClock(), lease_.writer);
    PODIUM_TRY(store_.Acquire(space, lease_));
    space_ = std::move(space);
    bytes_ = 0;
  }
  if (bytes_ >= most_bytes_) {
    // This tells whether the writer has come.
    PODIUM_TRY(store_.Put(space_, lease_, {}));
    return Fail(Code::kBusy,
                Format("{} of them wait in {}", HumanBytes(bytes_), store_.traits().name),
                "the lake's `podium serve` or `podium run` takes them from there");
  }
  PODIUM_TRY(store_.Put(space_, lease_, {{std::to_string(lease_.writes), chunk}}));
  ++lease_.writes;
  bytes_ += std::ssize(chunk);
  return {};
}

Result<void> DrainQueues(Store& store, const std::function<Result<void>(std::string_view)>& keep) {
  std::vector<std::string> spaces = PODIUM_TRY(store.Spaces());
  std::ranges::sort(spaces);
  for (const std::string& space : spaces) {
    if (!space.starts_with(kImpressionSpaces)) continue;
    // A space is lost only to another process that drains it.
    if (Result<void> drained = DrainQueue(store, space, keep); !drained && !IsSpaceLost(drained)) {
      return drained;
    }
  }
  return {};
}

}  // namespace podium::serving
