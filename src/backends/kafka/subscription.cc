#include "backends/kafka/subscription.h"

#include <deque>

#include "io/http/metrics.h"

namespace podium::kafka {
namespace {

constexpr Micros kPollTime = 100'000;
constexpr Micros kPartitionCheckInterval = 5 * kSecond;
constexpr size_t kMostRecordsAtOnce = 1000;
constexpr size_t kMostBytesAtOnce = 4 << 20;

}  // namespace

Subscription::Subscription(std::unique_ptr<Consumer> consumer, std::vector<std::string> topics,
                           Offsets from, streams::Listener listener)
    : topics_(std::move(topics)),
      from_(std::move(from)),
      listener_(std::move(listener)),
      consumer_(std::move(consumer)),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

/// Errors are left for the lake's reader to report. librdkafka reconnects by itself.
void Subscription::Work(const std::stop_token& stop) {
  for (Micros next_check = 0; !stop.stop_requested(); Relay()) {
    if (http::SteadyClock() < next_check) continue;
    bool all_answered = true;
    for (const std::string& topic : topics_) {
      all_answered &= stop.stop_requested() || FollowNewPartitions(topic).has_value();
    }
    is_connected_ = all_answered;
    next_check = http::SteadyClock() + kPartitionCheckInterval;
  }
}

Result<void> Subscription::FollowNewPartitions(const std::string& topic) {
  const auto partitions = PODIUM_TRY(consumer_->ListPartitions(topic, from_));
  for (const Consumer::Partition& partition : partitions) {
    PODIUM_TRY(consumer_->Start(partition, from_[partition.Stream()]));
  }
  return {};
}

/// Waits for one record, and hands it on with those that are already there.
void Subscription::Relay() {
  std::deque<std::string> copies;
  std::vector<streams::Record> records;
  for (size_t bytes = 0; records.size() < kMostRecordsAtOnce && bytes < kMostBytesAtOnce;) {
    const auto message = consumer_->Poll(records.empty() ? kPollTime : 0).value_or(std::nullopt);
    if (!message) break;
    if (message->kind != Consumer::Message::Kind::kRecord) continue;
    streams::Record& record = records.emplace_back(message->record);
    record.data = copies.emplace_back(record.data);
    bytes += record.data.size();
  }
  if (!records.empty()) listener_(records);
}

}  // namespace podium::kafka
