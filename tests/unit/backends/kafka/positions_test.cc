#include "backends/kafka/positions.h"

#include <gtest/gtest.h>

namespace podium::kafka {
namespace {

TEST(KafkaStreams, OffsetsWithoutAnIdBelongToTheFirstTopicThatIsMet) {
  Offsets offsets = {{"kafka/t/0", 5}, {"kafka/t2/0@other", 1}};
  EXPECT_EQ(StreamSuffix("t", "first", offsets), "");
  EXPECT_EQ(StreamSuffix("t", "second", offsets), "@second");
  EXPECT_EQ(StreamSuffix("t", "first", offsets), "");
  EXPECT_EQ(StreamSuffix("t", "", offsets), "");
}

TEST(KafkaStreams, OffsetsRecoveredFromRowsKeepALaterTopicApart) {
  Offsets offsets = {{"kafka/t/0", 5}, {"kafka/t/0@second", 2}};
  EXPECT_EQ(StreamSuffix("t", "second", offsets), "@second");
  EXPECT_EQ(StreamSuffix("t", "third", offsets), "@third");
}

}  // namespace
}  // namespace podium::kafka
