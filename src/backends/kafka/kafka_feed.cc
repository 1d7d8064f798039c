#include "backends/kafka/kafka_feed.h"

#include <deque>

#include "io/http/metrics.h"

namespace podium::streams {
namespace {

constexpr Micros kPollTime = 100'000;
constexpr Micros kPartitionCheckInterval = 5 * kSecond;
constexpr size_t kMostRecordsAtOnce = 1000;
constexpr size_t kMostBytesAtOnce = 4 << 20;

}  // namespace

Result<std::unique_ptr<KafkaFeed>> KafkaFeed::Start(const KafkaSettings& settings, Offsets from,
                                                    Listener listener) {
  std::unique_ptr<KafkaFeed> feed(new KafkaFeed());
  feed->topics_ = settings.topics;
  feed->from_ = std::move(from);
  feed->listener_ = std::move(listener);
  feed->consumer_ =
      PODIUM_TRY(KafkaConsumer::Open(settings, KafkaConsumer::OutOfRange::kGoToBeginning));
  feed->thread_ =
      std::jthread([self = feed.get()](const std::stop_token& stop) { self->Work(stop); });
  return feed;
}

/// Errors are left for the lake's reader to report. librdkafka reconnects by itself.
void KafkaFeed::Work(const std::stop_token& stop) {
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

Result<void> KafkaFeed::FollowNewPartitions(const std::string& topic) {
  const auto partitions = PODIUM_TRY(consumer_->ListPartitions(topic, from_));
  for (const KafkaConsumer::Partition& partition : partitions) {
    PODIUM_TRY(consumer_->Start(partition, from_[partition.Stream()]));
  }
  return {};
}

/// Waits for one record, and hands it on with those that are already there.
void KafkaFeed::Relay() {
  std::deque<std::string> copies;
  std::vector<Record> records;
  for (size_t bytes = 0; records.size() < kMostRecordsAtOnce && bytes < kMostBytesAtOnce;) {
    const auto message = consumer_->Poll(records.empty() ? kPollTime : 0).value_or(std::nullopt);
    if (!message) break;
    if (message->kind != KafkaConsumer::Message::Kind::kRecord) continue;
    Record& record = records.emplace_back(message->record);
    record.data = copies.emplace_back(record.data);
    bytes += record.data.size();
  }
  if (!records.empty()) listener_(records);
}

}  // namespace podium::streams
