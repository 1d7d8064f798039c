#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "backends/kafka/consumer.h"
#include "inputs/streams/record.h"

namespace podium::kafka {

/// Reads topics up to where they end when it starts. It passes over tombstones. An offset that
/// Kafka drops unread, before or during the read, is among the reading's losses. A topic or a
/// partition that cannot be read gives an error once the others have been read.
class Reader : public streams::Reader {
 public:
  /// `reading` must outlive it. It gives up once no partition has advanced for `patience`.
  Reader(streams::SourceSettings settings, streams::Reading& reading,
         Micros patience = 20 * kSecond)
      : settings_(std::move(settings)), reading_(reading), patience_(patience) {}

  [[nodiscard]] Result<bool> Next(streams::Record& record) override;

 private:
  /// Stored beside a stream's position, as `STREAM#history`. Times are Kafka's timestamps.
  struct History {
    /// Of the last record read. It is fetched again, to tell a partition that was cut back and has
    /// grown again, or made anew on brokers that give no topic ids.
    int64_t last_offset = -1;
    uint64_t last_hash = 0;
    int64_t newest_time = -1;
    int64_t rewound_at = -1;  ///< `newest_time` when it was last read again from its start.

    static History Parse(const streams::Cursor& stored);
  };

  /// A partition that has more to read.
  struct Unread {
    Consumer::Partition partition;
    Consumer::Range range;
    int64_t next = 0;
    History history;
    int64_t other_topics_time = -1;  ///< The newest that was read from other topics of its name.
  };

  Result<bool> Fetch(streams::Record& record);
  Result<void> Connect();
  Result<void> SurveyTopic(const std::string& topic);
  Result<void> SurveyPartition(Unread unread, bool is_topic_known);
  void MoveIntoRange(Unread& unread);
  void Rewind(Unread& unread);
  Result<bool> Advance(Unread& unread, Consumer::Message& message);
  void StorePosition(const Unread& unread);

  streams::SourceSettings settings_;
  streams::Reading& reading_;
  Micros patience_;
  std::unique_ptr<Consumer> consumer_;
  std::map<std::string, Unread, std::less<>> unread_;  ///< By stream.
  std::set<int32_t> silent_brokers_;                   ///< Each is waited for only once.
  std::optional<Error> failure_;                       ///< The first.
  std::string topic_prefix_;                           ///< The last record may view it.
  int64_t tombstones_ = 0;
};

}  // namespace podium::kafka
