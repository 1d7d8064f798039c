#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "backends/kafka/kafka_consumer.h"
#include "inputs/streams/log.h"

namespace podium::streams {

/// Follows topics on a thread of its own, through outages, added partitions and topics made anew.
/// It stores nothing: the lake reads the same records with a `KafkaReader`.
class KafkaFeed {
 public:
  /// Starts at `from`. `listener` does not hear of tombstones.
  static Result<std::unique_ptr<KafkaFeed>> Start(const KafkaSettings& settings, Offsets from,
                                                  Listener listener);

  /// Whether the brokers answered for every topic, the last time that it asked.
  [[nodiscard]] bool is_connected() const { return is_connected_; }

 private:
  KafkaFeed() = default;

  void Work(const std::stop_token& stop);
  Result<void> FollowNewPartitions(const std::string& topic);
  void Relay();

  std::vector<std::string> topics_;
  Offsets from_;
  Listener listener_;
  std::unique_ptr<KafkaConsumer> consumer_;
  std::atomic<bool> is_connected_ = false;
  std::jthread thread_;
};

}  // namespace podium::streams
