#pragma once

// Replicas pass impressions to the lake's writer through the shared store. Each replica fills a
// space of its own, with chunks under the keys 0, 1, 2… The writer takes the space's lease, which
// makes the replica start another, reads it and drops it. A chunk is JSON records, a line each.

#include <functional>

#include "serving/store/store.h"

namespace podium::serving {

/// How the names of those spaces begin.
inline constexpr std::string_view kImpressionSpaces = "impressions:";

/// A replica's end. One thread at a time.
class QueueSender {
 public:
  static constexpr int64_t kMostWaitingBytes = 128 << 20;

  /// `store` outlives it.
  explicit QueueSender(Store& store, int64_t most_bytes = kMostWaitingBytes)
      : store_(store), most_bytes_(most_bytes) {}

  /// kBusy while `most_bytes` wait for the writer. After a failure, send the same chunk again.
  [[nodiscard]] Result<void> Send(const std::string& chunk);

 private:
  Result<void> Put(const std::string& chunk);

  Store& store_;
  int64_t most_bytes_;
  std::string space_;  ///< Empty until it has one.
  Lease lease_;
  int64_t bytes_ = 0;
};

/// The writer's end. A space goes once `keep` has taken all of its chunks, so after a failure some
/// may come again.
Result<void> DrainQueues(Store& store, const std::function<Result<void>(std::string_view)>& keep);

}  // namespace podium::serving
