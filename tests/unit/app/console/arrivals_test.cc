#include "app/console/arrivals.h"

#include <gtest/gtest.h>

#include <numeric>

namespace podium::console {
namespace {

constexpr Micros kStart = 1000 * kDay;

iceberg::TableName Events() { return {"bronze", "events"}; }

TEST(Arrivals, RateCoversTheLastWholeSeconds) {
  Arrivals arrivals;
  arrivals.Note(Events(), 20, kStart);
  arrivals.Note(Events(), 30, kStart + (kSecond / 2));
  EXPECT_EQ(arrivals.Rate(Events(), kStart + kSecond - 1), 0);
  EXPECT_EQ(arrivals.Rate(Events(), kStart + (5 * kSecond)), 10);
  EXPECT_EQ(arrivals.Rate(Events(), kStart + (6 * kSecond)), 0);
}

TEST(Arrivals, HistoryAddsTablesAndForgetsOldSeconds) {
  Arrivals arrivals;
  arrivals.Note(Events(), 2, kStart);
  arrivals.Note({"bronze", "orders"}, 3, kStart);
  EXPECT_EQ(arrivals.History(kStart + kSecond).back(), 5);
  EXPECT_EQ(arrivals.History(kStart + (2 * kMinute)).front(), 5);
  const std::vector<int64_t> later = arrivals.History(kStart + (3 * kMinute));
  EXPECT_EQ(std::reduce(later.begin(), later.end()), 0);
}

TEST(Arrivals, RecordsThatComeDuringARunGoOnWaiting) {
  Arrivals arrivals;
  arrivals.Note(Events(), 1, kStart);
  arrivals.Note(Events(), 1, kStart + (3 * kSecond));
  EXPECT_EQ(arrivals.NoteIngested(Events(), kStart + (2 * kSecond)), kStart);
  EXPECT_EQ(arrivals.WaitingSince(Events()), kStart + (2 * kSecond));
  arrivals.NoteIngested(Events(), kStart + (4 * kSecond));
  EXPECT_EQ(arrivals.WaitingSince(Events()), std::nullopt);
}

}  // namespace
}  // namespace podium::console
