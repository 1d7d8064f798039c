#pragma once

#include <chrono>

#include "base/time.h"
#include "serving/ranking/work_queues.h"

namespace podium::serving {

/// Keeps something that is made from all of a group's items up to date, away from requests.
/// Thread-safe.
class ItemFollower {
 public:
  virtual ~ItemFollower() = default;

  /// Starts to prepare for this `version` of the items in one of `queues`, so that neither a sync
  /// nor another ranking waits for it. After a failure it answers as before, and the next call
  /// tries again.
  virtual void Refresh(const std::string& version, Micros at, WorkQueues& queues) = 0;

  /// Waits for a refresh to end, but only until it has run for `patience`.
  virtual void AwaitRefresh(std::chrono::seconds patience) = 0;
};

}  // namespace podium::serving
