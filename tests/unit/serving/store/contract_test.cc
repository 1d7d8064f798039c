// What every online store must do. A new back end joins `INSTANTIATE_TEST_SUITE_P`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ranges>

#include "serving/store/item_store.h"
#include "versions.h"

namespace podium::serving {
namespace {

using ::testing::IsEmpty;
using testing::Must;
using ::testing::UnorderedElementsAre;

/// Has only the required calls. It can time out partway through a batch, whose rest is then late.
class MinimalStore : public ItemStore {
 public:
  Result<std::vector<Held>> Get(std::span<const std::string> names) override {
    std::vector<Held> found;
    found.reserve(names.size());
    for (const std::string& name : names)
      found.push_back(held.contains(name) ? held[name] : Held());
    return found;
  }

  Result<void> Put(int64_t fence, std::vector<Item> items) override {
    Result<void> outcome;
    for (const Item& item : items | std::views::reverse) {
      if (items_left-- <= 0) {
        late_.emplace_back(fence, item);
        outcome = Fail(Code::kIo, "timed out");
      } else if (!Write(fence, item)) {
        outcome = Fail(Code::kConflict, "fenced");
      }
    }
    return outcome;
  }

  void DeliverLateItems() {
    for (const auto& [fence, item] : std::exchange(late_, {})) Write(fence, item);
  }

  std::map<std::string, Held> held;
  int items_left = INT32_MAX;

 private:
  bool Write(int64_t fence, const Item& item) {
    if (held[item.name].fence >= fence) return false;
    held[item.name] = {fence, item.bytes};
    return true;
  }

  std::vector<std::pair<int64_t, Item>> late_;
};

class StoreContract : public ::testing::TestWithParam<std::unique_ptr<Store> (*)()> {
 protected:
  std::unique_ptr<Store> store_ = GetParam()();
};

std::unique_ptr<Store> MakeMinimalStore() {
  return MakeStoreOver(std::make_unique<MinimalStore>(), {});
}

INSTANTIATE_TEST_SUITE_P(Memory, StoreContract, ::testing::Values(MakeMemoryStore));
INSTANTIATE_TEST_SUITE_P(Minimal, StoreContract, ::testing::Values(MakeMinimalStore));

TEST_P(StoreContract, OrdersWritersByVersion) {
  EXPECT_EQ(store_->Put("s", {1, "a"}, {}).error().code, Code::kNotFound);
  ASSERT_TRUE(store_->Acquire("s", {1, "a"}));
  ASSERT_TRUE(store_->Acquire("s", {2, "b"}));
  EXPECT_EQ(store_->Put("s", {1, "a"}, {{"k", "old"}}).error().code, Code::kConflict);
  EXPECT_EQ(store_->GetLeased("s", {1, "a"}, {}).error().code, Code::kConflict);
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
       Must(store_->Get("s", std::vector<std::string_view>{"a", "b", "", "a"}))) {
    found.emplace_back(record ? *record : "none");
  }
  EXPECT_THAT(found, ::testing::ElementsAre(bytes, "none", "", bytes));
}

TEST_P(StoreContract, ListsEachKeyThatHasARecordOnce) {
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
  EXPECT_EQ(store_->Keys("s").error().code, Code::kNotFound);
  ASSERT_TRUE(store_->Acquire("s", {1, "a"}));
  EXPECT_THAT(Must(store_->Keys("s")), IsEmpty());
}

TEST_P(StoreContract, LosesStaleRecordsToAWriterThatNeverSawThem) {
  ASSERT_TRUE(PutWhole(*store_, "s", {{"stale", "1"}}));
  ASSERT_TRUE(SyncTo(*store_, 1));
  EXPECT_EQ(ContentsOf(*store_), Version(1));
}

class StoreOverItemsTest : public ::testing::Test {
 protected:
  void Empty() {
    auto items = std::make_unique<MinimalStore>();
    items_ = items.get();
    store_ = MakeStoreOver(std::move(items), {});
  }
  void SetUp() override { Empty(); }

  MinimalStore* items_ = nullptr;
  std::unique_ptr<Store> store_;
};

TEST_F(StoreOverItemsTest, RefusesItemsThatArriveAfterALaterSync) {
  // Every step at the start and at the end, and some within the batches.
  for (int step = 0; step < 715; step += step < 8 || step > 700 ? 1 : 63) {
    SCOPED_TRACE(step);
    Empty();
    ASSERT_TRUE(SyncTo(*store_, 1));
    items_->items_left = step;
    std::ignore = SyncTo(*store_, 2);
    items_->items_left = INT32_MAX;
    ASSERT_TRUE(SyncTo(*store_, 3));
    items_->DeliverLateItems();
    EXPECT_EQ(ContentsOf(*store_), Version(3));
    EXPECT_EQ(Must(store_->GetOne("s", "0")), nullptr);
    EXPECT_TRUE(GetIfFilled(*store_, "s", {}));
  }
}

TEST_F(StoreOverItemsTest, KeepsNoTraceOfAKeyWhereverItsWriterStopped) {
  for (int step = 0; step < 10; ++step) {
    SCOPED_TRACE(step);
    Empty();
    items_->items_left = step;
    std::ignore = PutWhole(*store_, "s", {{"erased person", "x"}, {"erased device", "x"}});
    items_->items_left = INT32_MAX;
    ASSERT_TRUE(SyncTo(*store_, 1));
    items_->DeliverLateItems();
    for (const auto& [name, item] : items_->held) ASSERT_FALSE(item.bytes.contains("erased"));
  }
}

TEST_F(StoreOverItemsTest, EndsALeaseWhoseWritesABackupLacks) {
  ASSERT_TRUE(store_->Acquire("s", {1, "a"}));
  const std::map<std::string, ItemStore::Held> backup = items_->held;
  ASSERT_TRUE(store_->Put("s", {1, "a"}, {{"k", "lost"}}));
  items_->held = backup;
  EXPECT_EQ(store_->Put("s", {1, "a", 1}, {}).error().code, Code::kConflict);
}

}  // namespace
}  // namespace podium::serving
