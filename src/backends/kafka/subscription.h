#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "backends/kafka/consumer.h"
#include "inputs/streams/source.h"

namespace podium::kafka {

/// Follows topics on a thread of its own, through outages, added partitions and topics made anew.
/// It stores nothing: the lake reads the same records with a `Reader`.
class Subscription : public streams::Subscription {
 public:
  /// Starts at `from`. `listener` does not hear of tombstones.
  Subscription(std::unique_ptr<Consumer> consumer, std::vector<std::string> topics, Offsets from,
               streams::Listener listener);

  [[nodiscard]] bool is_connected() const override { return is_connected_; }

 private:
  void Work(const std::stop_token& stop);
  Result<void> FollowNewPartitions(const std::string& topic);
  void Relay();

  std::vector<std::string> topics_;
  Offsets from_;
  streams::Listener listener_;
  std::unique_ptr<Consumer> consumer_;
  std::atomic<bool> is_connected_ = false;
  std::jthread thread_;
};

}  // namespace podium::kafka
