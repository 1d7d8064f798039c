// Against librdkafka's mock cluster, which listens on loopback.

#include "backends/kafka/reader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <thread>

#include "base/text.h"
#include "support/expect.h"

namespace podium::kafka {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Texts = std::vector<std::string>;

// The API keys of Kafka's protocol.
constexpr int16_t kFetch = 1;
constexpr int16_t kMetadata = 3;

/// A topic `t` of two partitions, with a broker each. A partition keeps its newest 5 MiB.
class MockKafka {
 public:
  MockKafka() {
    rd_kafka_conf_t* config = rd_kafka_conf_new();
    rd_kafka_conf_set(config, "test.mock.num.brokers", "2", nullptr, 0);
    rd_kafka_conf_set(config, "log_level", "0", nullptr, 0);
    producer_ = rd_kafka_new(RD_KAFKA_PRODUCER, config, nullptr, 0);
    rd_kafka_mock_topic_create(cluster(), "t", 2, 1);
    // In later versions, the mock crashes on a fetch from a partition that has no leader.
    rd_kafka_mock_set_apiversion(cluster(), kFetch, 0, 11);
    SetLeader(0, 1);
    SetLeader(1, 2);
  }
  MockKafka(const MockKafka&) = delete;
  MockKafka& operator=(const MockKafka&) = delete;
  ~MockKafka() { rd_kafka_destroy(producer_); }

  void SetLeader(int partition, int broker) {
    rd_kafka_mock_partition_set_leader(cluster(), "t", partition, broker);
  }

  /// As before Kafka 2.8, whose Metadata requests ended at version 9.
  void GiveNoTopicIds() { rd_kafka_mock_set_apiversion(cluster(), kMetadata, 0, 9); }

  void Send(int partition, std::string value, int64_t timestamp = 1) {
    rd_kafka_producev(producer_, RD_KAFKA_V_TOPIC("t"), RD_KAFKA_V_PARTITION(partition),
                      RD_KAFKA_V_VALUE(value.data(), value.size()), RD_KAFKA_V_TIMESTAMP(timestamp),
                      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END);
    EXPECT_EQ(rd_kafka_flush(producer_, 60'000), RD_KAFKA_RESP_ERR_NO_ERROR);
  }

  /// Its reader fetches no further ahead than it must.
  [[nodiscard]] streams::SourceSettings Settings() const {
    return {"kafka",
            {"t"},
            {{"bootstrap.servers", rd_kafka_mock_cluster_bootstraps(cluster())},
             {"queued.min.messages", "1"},
             {"max.partition.fetch.bytes", "1"},
             {"auto.offset.reset", "earliest"}}};
  }

 private:
  [[nodiscard]] rd_kafka_mock_cluster_t* cluster() const {
    return rd_kafka_handle_mock_cluster(producer_);
  }

  rd_kafka_t* producer_;
};

/// The values that are left, after `?` if they may repeat, and then any error's message.
Texts Rest(streams::Reader& reader) {
  Texts values;
  for (streams::Record record;;) {
    const Result<bool> found = reader.Next(record);
    if (!found) values.push_back(found.error().message);
    if (!found.value_or(false)) return values;
    values.push_back((record.may_repeat.empty() ? "" : "?") + std::string(record.data));
  }
}

Texts ReadAll(const MockKafka& kafka, streams::Reading& reading) {
  const auto reader = OpenReader(kafka.Settings(), reading);
  return Rest(*reader);
}

TEST(KafkaReader, NamesTheOffsetsThatRetentionTakesDuringARead) {
  MockKafka kafka;
  const auto send = [&](int count) {
    for (int i = 0; i < count; ++i) kafka.Send(0, std::string(200'000, 'x'));
  };
  send(20);
  streams::Reading reading;
  const auto reader = OpenReader(kafka.Settings(), reading);
  streams::Record record;
  ASSERT_TRUE(podium::testing::Must(reader->Next(record)));
  send(20);

  std::vector<int64_t> offsets = {record.offset};
  while (podium::testing::Must(reader->Next(record))) offsets.push_back(record.offset);
  const auto gap =
      std::ranges::adjacent_find(offsets, [](int64_t a, int64_t b) { return b != a + 1; });
  ASSERT_NE(gap, offsets.end());
  ASSERT_EQ(reading.losses.size(), 1);
  EXPECT_THAT(reading.losses[0].message,
              HasSubstr(Format("offsets {} to {} of kafka/t/0", gap[0] + 1, gap[1] - 1)));
  EXPECT_EQ(offsets.back(), 19);
  EXPECT_EQ(ReadAll(kafka, reading).size(), 20);
  EXPECT_EQ(reading.losses.size(), 1);
}

TEST(KafkaReader, NamesTheOffsetsThatAnAddedPartitionHasLost) {
  MockKafka kafka;
  for (int i = 0; i < 8; ++i) kafka.Send(1, std::string(900'000, 'x'));
  streams::Reading reading{.next = {{"kafka/t/0", streams::Cursor::AtOffset(0)}}};
  const size_t count = ReadAll(kafka, reading).size();
  ASSERT_EQ(reading.losses.size(), 1);
  EXPECT_THAT(reading.losses[0].message, HasSubstr(Format("0 to {} of kafka/t/1", 7 - count)));
}

TEST(KafkaReader, ReadsThePartitionsAfterOneWithNoLeader) {
  MockKafka kafka;
  kafka.Send(0, "a");
  kafka.Send(1, "b");
  kafka.SetLeader(0, -1);
  streams::Reading reading;
  EXPECT_THAT(ReadAll(kafka, reading), ElementsAre("b", HasSubstr("kafka/t/0 has no leader")));
  kafka.SetLeader(0, 1);
  EXPECT_THAT(ReadAll(kafka, reading), ElementsAre("a"));
  EXPECT_THAT(reading.losses, IsEmpty());
}

TEST(KafkaReader, GivesUpOnAPartitionThatLosesItsLeaderWhileAnotherHasTraffic) {
  MockKafka kafka;
  for (int i = 0; i < 20; ++i) kafka.Send(0, "a");
  kafka.Send(1, "b");
  streams::Reading reading;
  const auto reader = OpenReader(kafka.Settings(), reading, 3 * kSecond);
  streams::Record record;
  ASSERT_TRUE(podium::testing::Must(reader->Next(record)));
  kafka.SetLeader(0, -1);
  const std::jthread traffic([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      kafka.Send(1, "later");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
  EXPECT_EQ(Rest(*reader).back(), "Kafka stopped answering for kafka/t/0");
}

TEST(KafkaReader, KnowsATopicThatWasMadeAnewWithNoId) {
  MockKafka old;
  old.GiveNoTopicIds();
  old.Send(0, "a", 1000);
  streams::Reading reading;
  EXPECT_THAT(ReadAll(old, reading), ElementsAre("a"));
  const streams::Positions before = reading.next;
  EXPECT_THAT(ReadAll(old, reading), IsEmpty());
  EXPECT_EQ(reading.next, before);
  old.Send(0, "b", 2000);
  EXPECT_THAT(ReadAll(old, reading), ElementsAre("b"));
  EXPECT_THAT(reading.losses, IsEmpty());

  MockKafka anew;
  anew.GiveNoTopicIds();
  for (const char* value : {"c", "d", "e"}) anew.Send(0, value, 3000);
  EXPECT_THAT(ReadAll(anew, reading), ElementsAre("c", "d", "e"));
  EXPECT_EQ(reading.losses.size(), 1);
}

TEST(KafkaReader, ReadsAPartitionAgainThatWasCutBackAndHasRegrown) {
  MockKafka before;
  before.Send(0, "kept", 1000);
  before.Send(0, "cut", 2000);
  streams::Reading reading;
  EXPECT_THAT(ReadAll(before, reading), ElementsAre("kept", "cut"));

  // A mock cannot be cut back, so another stands in, with the first one's id forgotten.
  std::erase_if(reading.next, [](const auto& entry) { return entry.first.contains('@'); });
  MockKafka after;
  after.Send(0, "kept", 1000);
  after.Send(0, "in its place", 3000);
  after.Send(0, "later", 4000);
  EXPECT_THAT(ReadAll(after, reading), ElementsAre("?kept", "in its place", "later"));
  EXPECT_THAT(ReadAll(after, reading), IsEmpty());
  EXPECT_EQ(reading.losses.size(), 1);
}

TEST(KafkaReader, FlagsWhatAMirrorMayRepeatWhileItCatchesUp) {
  MockKafka original;
  for (const int time : {1, 2, 3}) original.Send(0, std::to_string(time), time);
  streams::Reading reading;
  EXPECT_THAT(ReadAll(original, reading), ElementsAre("1", "2", "3"));

  MockKafka mirror;
  mirror.Send(0, "2", 2);
  EXPECT_THAT(ReadAll(mirror, reading), ElementsAre("?2"));
  for (const int time : {3, 4}) mirror.Send(0, std::to_string(time), time);
  EXPECT_THAT(ReadAll(mirror, reading), ElementsAre("?3", "4"));
  EXPECT_THAT(reading.losses, IsEmpty());
}

}  // namespace
}  // namespace podium::kafka
