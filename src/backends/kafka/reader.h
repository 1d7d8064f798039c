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
  /// A partition that has more to read.
  struct Unread {
    Consumer::Partition partition;
    int64_t begin = 0;
    int64_t end = 0;
    std::string last_time_key;
  };

  Result<bool> Fetch(streams::Record& record);
  Result<void> Connect();
  Result<void> SurveyTopic(const std::string& topic);
  Result<void> SurveyPartition(const Consumer::Partition& partition, bool is_topic_known);
  void MoveInto(const std::string& stream, const Consumer::Range& range);
  void Rewind(const std::string& stream, int64_t begin);
  Result<void> Relocate(const Consumer::Partition& partition);
  Result<bool> Advance(const Consumer::Message& message);

  streams::SourceSettings settings_;
  streams::Reading& reading_;
  Micros patience_;
  Offsets offsets_;  ///< They go back into the reading when it ends.
  std::unique_ptr<Consumer> consumer_;
  std::map<std::string, Unread, std::less<>> unread_;  ///< By stream.
  std::set<int32_t> silent_brokers_;                   ///< Each is waited for only once.
  std::optional<Error> failure_;                       ///< The first.
  int64_t tombstones_ = 0;
};

}  // namespace podium::kafka
