// What every online store must do. PODIUM_TEST_ONLINE, a URL as in `online`, adds a back end's
// store.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "test_store.h"
#include "versions.h"

namespace podium::serving {
namespace {

using ::testing::IsEmpty;
using testing::Must;
using ::testing::UnorderedElementsAre;

constexpr const char* kWithoutListing = "without listing";

std::vector<std::string> StoreUrls() {
  const char* url = std::getenv("PODIUM_TEST_ONLINE");
  if (url != nullptr) return {url};
  return {"", kWithoutListing};
}

class StoreContract : public ::testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Store> store_ = GetParam() == kWithoutListing
                                      ? std::make_unique<TestStore>(Store::Traits())
                                      : Must(OpenStore(GetParam(), RandomUuid()));
};

INSTANTIATE_TEST_SUITE_P(Each, StoreContract, ::testing::ValuesIn(StoreUrls()));

TEST_P(StoreContract, OrdersWritersByVersion) {
  EXPECT_EQ(store_->Put("s", {1, "a"}, {}).error().code, Code::kNotFound);
  ASSERT_TRUE(store_->Acquire("s", {1, "a"}));
  ASSERT_TRUE(store_->Acquire("s", {2, "b"}));
  EXPECT_EQ(store_->Put("s", {1, "a"}, {{"k", "old"}}).error().code, Code::kConflict);
  const Lease ended{1, "a"};
  EXPECT_EQ(store_->Get("s", {}, &ended).error().code, Code::kConflict);
  EXPECT_EQ(store_->Acquire("s", {1, "a"}).error().code, Code::kConflict);
  EXPECT_EQ(Must(store_->GetOne("s", "k")), nullptr);
}

TEST_P(StoreContract, LetsALeaseOverrideAGreaterVersion) {
  ASSERT_TRUE(store_->Acquire("s", {2, "a"}));
  ASSERT_TRUE(store_->Put("s", {2, "a"}, {{"k", "newer"}}));
  ASSERT_TRUE(store_->Acquire("s", {.version = 1, .writer = "b", .overrides = true}));
  ASSERT_TRUE(store_->Put("s", {1, "b"}, {{"k", "restored"}}));
  EXPECT_EQ(store_->Put("s", {2, "a", 1}, {{"k", "newer"}}).error().code, Code::kConflict);
  EXPECT_EQ(store_->Acquire("s", {3, "a", 1}).error().code, Code::kConflict);
  EXPECT_TRUE(store_->Acquire("s", {3, "b", 1}));
  EXPECT_EQ(*Must(store_->GetOne("s", "k")), "restored");
}

TEST_P(StoreContract, GivesRecordsInTheOrderOfTheirKeys) {
  const std::string bytes("\0\xff", 2);
  ASSERT_TRUE(PutWhole(*store_, "s", {{"a", bytes}, {"", ""}}));
  ASSERT_TRUE(PutWhole(*store_, "sa", {{"", "another's"}}));
  std::vector<std::string> found;
  for (const Record& record :
       Must(store_->Get("s", std::vector<std::string_view>{"a", "b", "", "a"}, nullptr))) {
    found.emplace_back(record ? *record : "none");
  }
  EXPECT_THAT(found, ::testing::ElementsAre(bytes, "none", "", bytes));
}

TEST_P(StoreContract, ListsEachKeyThatHasARecordOnce) {
  if (!store_->traits().lists_keys) GTEST_SKIP() << "the mirror lists its keys";
  ASSERT_TRUE(PutWhole(*store_, "s", {{"a", "1"}, {"b", "1"}, {"c", "1"}}));
  ASSERT_TRUE(PutWhole(*store_, "s", {{"a"}, {"b"}, {"never"}}));
  ASSERT_TRUE(PutWhole(*store_, "s", {{"a", "2"}, {"c", "2"}}));
  EXPECT_THAT(Must(store_->Keys("s")), UnorderedElementsAre("a", "c"));
}

TEST_P(StoreContract, DropsASpaceWithItsLease) {
  EXPECT_THAT(Must(store_->Spaces()), IsEmpty());
  ASSERT_TRUE(SyncTo(*store_, 5));
  ASSERT_TRUE(PutWhole(*store_, "kept", {{"1", "kept"}}));
  EXPECT_THAT(Must(store_->Spaces()), UnorderedElementsAre("s", "kept"));
  ASSERT_TRUE(store_->Drop("s"));
  EXPECT_THAT(Must(store_->Spaces()), UnorderedElementsAre("kept"));
  EXPECT_EQ(Must(store_->GetOne("s", "1")), nullptr);
  EXPECT_EQ(store_->Put("s", {5, "a"}, {}).error().code, Code::kNotFound);
  ASSERT_TRUE(store_->Acquire("s", {1, "a"}));
  EXPECT_THAT(Must(store_->Keys("s")), IsEmpty());
}

TEST_P(StoreContract, LosesStaleRecordsToAWriterThatNeverSawThem) {
  ASSERT_TRUE(PutWhole(*store_, "s", {{"stale", "1"}}));
  ASSERT_TRUE(SyncTo(*store_, 1));
  EXPECT_EQ(ContentsOf(*store_), Version(1));
  EXPECT_EQ(Must(store_->GetOne("s", "stale")), nullptr);
}

TEST_P(StoreContract, FollowsATablesChanges) {
  for (const int version : {0, 1, 2}) {
    ASSERT_TRUE(SyncTo(*store_, version));
    EXPECT_EQ(ContentsOf(*store_), Version(version));
    EXPECT_TRUE(GetIfFilled(*store_, "s", {}));
  }
}

}  // namespace
}  // namespace podium::serving
