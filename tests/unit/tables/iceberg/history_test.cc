#include "tables/iceberg/commit/history.h"

#include <gtest/gtest.h>

#include "support/expect.h"

namespace podium::iceberg {
namespace {

void AddSnapshots(TableMetadata& table, int count, int64_t millis_apart) {
  for (int i = 0; i < count; ++i) {
    const int64_t number = table.last_sequence_number + 1;
    MakeCurrent(table, {.id = number,
                        .parent_id = table.current_snapshot_id,
                        .sequence_number = number,
                        .timestamp_ms = table.last_updated_ms + millis_apart});
    testing::Must(ApplyRetention(table));
  }
}

TEST(History, ATableThatCommitsEveryFewSecondsKeepsAHundredSnapshots) {
  TableMetadata table;
  AddSnapshots(table, 300, 5000);
  EXPECT_EQ(table.snapshots.size(), 100U);
  EXPECT_FALSE(CommitsOften(table));
}

TEST(History, AStreamExpiresNoEarlierSnapshotSoonerThanUsual) {
  TableMetadata table;
  AddSnapshots(table, 200, 3'600'000);
  AddSnapshots(table, 99, 1000);
  EXPECT_TRUE(CommitsOften(table));
  EXPECT_EQ(table.snapshots.size(), 100U);
  EXPECT_NE(table.FindSnapshot(200), nullptr);

  AddSnapshots(table, 1, 1000);
  EXPECT_EQ(table.Ancestry().size(), 10U);
  EXPECT_EQ(table.snapshot_log.size(), 10U);
}

TEST(History, GrowsAgainWhenAStreamPauses) {
  TableMetadata table;
  AddSnapshots(table, 100, 1000);
  EXPECT_EQ(table.snapshots.size(), 100U);
  AddSnapshots(table, 50, 1000);
  EXPECT_EQ(table.snapshots.size(), 10U);

  AddSnapshots(table, 1, 3'600'000);
  AddSnapshots(table, 60, 1000);
  EXPECT_EQ(table.snapshots.size(), 71U);
}

}  // namespace
}  // namespace podium::iceberg
