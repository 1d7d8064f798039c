#include <gtest/gtest.h>

#include "backends/kafka/consumer.h"

namespace podium::kafka {
namespace {

TEST(KafkaStreams, OffsetsWithoutAnIdBelongToTheFirstTopicThatIsMet) {
  streams::Positions offsets = {{"kafka/t/0", streams::Cursor::AtOffset(5)},
                                {"kafka/t2/0@other", streams::Cursor::AtOffset(1)}};
  EXPECT_EQ(StreamSuffix("t", "first", offsets), "");
  EXPECT_EQ(StreamSuffix("t", "second", offsets), "@second");
  EXPECT_EQ(StreamSuffix("t", "first", offsets), "");
  EXPECT_EQ(StreamSuffix("t", "", offsets), "");
}

TEST(KafkaStreams, OffsetsRecoveredFromRowsKeepALaterTopicApart) {
  streams::Positions offsets = {{"kafka/t/0", streams::Cursor::AtOffset(5)},
                                {"kafka/t/0@second", streams::Cursor::AtOffset(2)}};
  EXPECT_EQ(StreamSuffix("t", "second", offsets), "@second");
  EXPECT_EQ(StreamSuffix("t", "third", offsets), "@third");
}

}  // namespace
}  // namespace podium::kafka
