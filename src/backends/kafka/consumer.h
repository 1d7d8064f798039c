#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/kafka/positions.h"
#include "base/result.h"
#include "inputs/streams/source.h"

namespace podium::kafka {

/// librdkafka, in no consumer group: the caller keeps the offsets. One thread at a time.
class Consumer {
 public:
  struct Partition {
    std::string topic;
    int32_t number = 0;
    std::string suffix;   ///< See positions.h.
    int32_t leader = -1;  ///< The id of its broker; negative while it has none.
    bool has_topic_id = false;

    [[nodiscard]] std::string Stream() const;
  };

  /// The offsets that a partition holds, the end not included.
  struct Range {
    int64_t begin = 0;
    int64_t end = 0;
  };

  struct Message {
    enum class Kind {
      kRecord,
      kTombstone,
      kEnd,         ///< Of the partition, for now. The offset is that of the next record.
      kOutOfRange,  ///< It does not hold the next offset. Nothing follows until `Restart`.
    };

    Kind kind;
    streams::Record record;
    int64_t timestamp = 0;  ///< Kafka's, of a record or tombstone.
  };

  /// What to do when a partition does not hold the offset that is to be fetched.
  enum class OutOfRange { kTell, kGoToBeginning };

  /// Checks the settings, and waits for no broker. kInvalidProject if one is wrong.
  static Result<std::unique_ptr<Consumer>> Open(const streams::SourceSettings& settings,
                                                OutOfRange out_of_range = OutOfRange::kTell);
  ~Consumer();

  /// These two ask the brokers, and wait some seconds at most. `offsets` decide the names of the
  /// partitions' streams, and learn the topic's id.
  [[nodiscard]] Result<std::vector<Partition>> ListPartitions(const std::string& topic,
                                                              Offsets& offsets);
  [[nodiscard]] Result<Range> RangeOf(const Partition& partition);

  /// Fetches from `offset`. It does nothing for a stream that is being fetched, and stops that of
  /// an earlier topic of the name.
  [[nodiscard]] Result<void> Start(const Partition& partition, int64_t offset);

  /// Likewise, also for a stream that is being fetched. Its messages that wait are dropped.
  [[nodiscard]] Result<void> Restart(const Partition& partition, int64_t offset);

  /// Nothing if none comes in time. The message lasts until the next call.
  [[nodiscard]] Result<std::optional<Message>> Poll(Micros patience);

 private:
  struct State;
  explicit Consumer(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace podium::kafka
