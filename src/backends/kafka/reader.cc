#include "backends/kafka/reader.h"

#include <algorithm>

#include "backends/kafka/positions.h"
#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::kafka {
namespace {

using Kind = Consumer::Message::Kind;

constexpr const char* kReadsOn =
    "the records read so far are loaded, and the next run reads on from there";

}  // namespace

Result<void> Reader::Connect() {
  consumer_ = PODIUM_TRY(Consumer::Open(settings_));
  // All are surveyed before any is fetched: a broker answers in order, and holds a fetch a while.
  for (const std::string& topic : settings_.topics) {
    const Result<void> surveyed = SurveyTopic(topic);
    if (!surveyed && !failure_) failure_ = surveyed.error();
  }
  for (const auto& [stream, unread] : unread_) {
    const bool checks_last_record = offsets_.contains(unread.last_time_key);
    PODIUM_TRY(
        consumer_->Start(unread.partition, offsets_.at(stream) - (checks_last_record ? 1 : 0)));
  }
  return {};
}

Result<void> Reader::SurveyTopic(const std::string& topic) {
  const auto partitions = PODIUM_TRY(consumer_->ListPartitions(topic, offsets_));
  const bool is_known = std::ranges::any_of(
      partitions, [&](const auto& partition) { return offsets_.contains(partition.Stream()); });
  if (!partitions.empty() && !partitions[0].suffix.empty() && !is_known) {
    reading_.notes.push_back(
        Format("topic `{}` was made anew, so it is read from its start; what the old one still "
               "held unread is gone",
               topic));
  }
  Result<void> outcome;
  for (const Consumer::Partition& partition : partitions) {
    Result<void> surveyed = SurveyPartition(partition, is_known);
    if (outcome) outcome = std::move(surveyed);
  }
  return outcome;
}

Result<void> Reader::SurveyPartition(const Consumer::Partition& partition, bool is_topic_known) {
  const std::string stream = partition.Stream();
  if (partition.leader < 0 || silent_brokers_.contains(partition.leader)) {
    return Fail(Code::kIo, Format("cannot read from Kafka: {} has no leader that answers", stream),
                kReadsOn);
  }
  const Result<Consumer::Range> range = consumer_->RangeOf(partition);
  if (!range) {
    silent_brokers_.insert(partition.leader);
    return std::unexpected(range.error());
  }
  // A partition that was added since the last run is owed from its very first record.
  offsets_.try_emplace(stream, is_topic_known ? 0 : range->begin);
  MoveInto(stream, *range);
  if (offsets_.at(stream) < range->end || offsets_.contains(LastTimeKey(stream))) {
    unread_[stream] = {partition, range->begin, range->end, LastTimeKey(stream)};
  }
  return {};
}

/// Brings a stream's position within what its partition holds.
void Reader::MoveInto(const std::string& stream, const Consumer::Range& range) {
  int64_t& next = offsets_.at(stream);
  if (next < range.begin) {
    reading_.losses.push_back(
        {Code::kIo,
         Format("Kafka dropped offsets {} to {} of {} before they were read", next, range.begin - 1,
                stream),
         "run more often, or raise the topic's retention; later records are loaded"});
    next = range.begin;
  } else if (next > range.end) {
    Rewind(stream, range.begin);
  }
  if (next == range.begin) offsets_.erase(LastTimeKey(stream));
}

void Reader::Rewind(const std::string& stream, int64_t begin) {
  int64_t& next = offsets_.at(stream);
  reading_.losses.push_back(
      {Code::kIo,
       Format("{} no longer has the record that was read at offset {}, so it is read again from "
              "its start",
              stream, next - 1),
       "it was made anew or cut back; a silver table's `key` removes records that land twice"});
  next = begin;
  offsets_.erase(LastTimeKey(stream));
}

/// For a partition whose records have moved from under the read.
Result<void> Reader::Relocate(const Consumer::Partition& partition) {
  const std::string stream = partition.Stream();
  Unread& unread = unread_.at(stream);
  const Consumer::Range range = PODIUM_TRY(consumer_->RangeOf(partition));
  MoveInto(stream, range);
  unread.end = std::min(unread.end, range.end);
  const int64_t next = offsets_.at(stream);
  if (next < unread.end) return consumer_->Restart(partition, next);
  unread_.erase(stream);
  return {};
}

/// False for a message that is no record between its stream's position and its end.
Result<bool> Reader::Advance(const Consumer::Message& message) {
  const auto found = unread_.find(message.record.stream);
  if (found == unread_.end()) return false;
  const auto& [stream, unread] = *found;
  if (message.kind == Kind::kOutOfRange) {
    PODIUM_TRY(Relocate(unread.partition));
    return false;
  }
  int64_t& next = offsets_.at(stream);
  const int64_t offset = message.record.offset;
  const bool is_end = message.kind == Kind::kEnd;
  const bool is_within = !is_end && offset >= next && offset < unread.end;

  const auto last_time = offsets_.find(unread.last_time_key);
  if (last_time != offsets_.end()) {
    if (!is_end && offset == next - 1 && message.timestamp != last_time->second) {
      Rewind(stream, unread.begin);
      PODIUM_TRY(consumer_->Restart(unread.partition, next));
      return false;
    }
    if (is_within || offset > next) offsets_.erase(last_time);
  }
  if (is_within && !unread.partition.has_topic_id) {
    offsets_[unread.last_time_key] = message.timestamp;
  }
  // Compaction and transactions leave offsets that no record has.
  next = std::max(next, is_within ? offset + 1 : offset);
  if (next >= unread.end || is_end) unread_.erase(found);
  return is_within;
}

Result<bool> Reader::Next(streams::Record& record) {
  if (consumer_ == nullptr) offsets_ = OffsetsIn(reading_.next);
  Result<bool> found = Fetch(record);
  if (!found.value_or(false)) StoreOffsets(offsets_, reading_.next);
  return found;
}

Result<bool> Reader::Fetch(streams::Record& record) {
  if (consumer_ == nullptr) PODIUM_TRY(Connect());
  // Traffic on a partition that has been read to its end must not prolong the wait for another.
  Micros deadline = http::SteadyClock() + patience_;
  while (!unread_.empty()) {
    const Micros left = deadline - http::SteadyClock();
    if (left <= 0) {
      return Fail(Code::kIo, Format("Kafka stopped answering for {}", unread_.begin()->first),
                  kReadsOn);
    }
    const std::optional<Consumer::Message> message = PODIUM_TRY(consumer_->Poll(left));
    if (!message || !PODIUM_TRY(Advance(*message))) continue;
    record = message->record;
    if (message->kind == Kind::kRecord) return true;
    ++tombstones_;
    deadline = http::SteadyClock() + patience_;
  }
  if (tombstones_ > 0) {
    reading_.notes.push_back("passed over " + Counted(std::exchange(tombstones_, 0), "tombstone"));
  }
  if (failure_) return std::unexpected(*failure_);
  return false;
}

}  // namespace podium::kafka
