#include <gtest/gtest.h>

#include "test_store.h"
#include "versions.h"

namespace podium::serving {
namespace {

TEST(Mirror, IsNotReadUntilItHasBeenFilled) {
  for (int step = 0; step < 8; ++step) {
    TestStore store;
    store.puts_left = step;
    const bool is_done = SyncTo(store, 0).has_value();
    EXPECT_EQ(GetIfFilled(store, "s", {}).has_value(), is_done) << step;
  }
}

TEST(Mirror, MendsASyncThatStoppedAtAnyStep) {
  for (int step = 0; step < 8; ++step) {
    SCOPED_TRACE(step);
    TestStore store;
    ASSERT_TRUE(SyncTo(store, 0));
    store.puts_left = step;
    EXPECT_EQ(SyncTo(store, 1).has_value(), step >= 6);
    store.puts_left = INT32_MAX;
    ASSERT_TRUE(SyncTo(store, 2));

    EXPECT_EQ(ContentsOf(store), Version(2));
  }
}

TEST(Mirror, MendsAStoreThatCannotListItsKeysWhereverASyncStopped) {
  for (int step = 0; step < 8; ++step) {
    SCOPED_TRACE(step);
    TestStore store({.lists_keys = false});
    ASSERT_TRUE(SyncTo(store, 1));
    store.puts_left = step;
    std::ignore = SyncTo(store, 2);
    store.puts_left = INT32_MAX;
    ASSERT_TRUE(SyncTo(store, 3));

    EXPECT_EQ(ContentsOf(store), Version(3));
    EXPECT_EQ(testing::Must(store.GetOne("s", "0")), nullptr);
  }
}

TEST(Mirror, IsNotReadAfterARestartUntilTheNextSync) {
  TestStore store;
  ASSERT_TRUE(SyncTo(store, 0));
  ++store.restarts;
  EXPECT_FALSE(GetIfFilled(store, "s", {}));
  ASSERT_TRUE(SyncTo(store, 0));
  EXPECT_TRUE(GetIfFilled(store, "s", {}));
}

TEST(Mirror, IsNotReadOnceItHasGoneBackPastASync) {
  TestStore snapshot;
  TestStore store;
  std::atomic<Micros> newest_sync = 0;
  ASSERT_TRUE(SyncTo(snapshot, 0));
  ASSERT_TRUE(SyncTo(store, 1));
  EXPECT_TRUE(GetIfFilled(store, "s", {}, &newest_sync));
  EXPECT_FALSE(GetIfFilled(snapshot, "s", {}, &newest_sync));
  ASSERT_TRUE(SyncTo(snapshot, 1));
  EXPECT_TRUE(GetIfFilled(snapshot, "s", {}, &newest_sync));
}

}  // namespace
}  // namespace podium::serving
