#include <gtest/gtest.h>

#include "versions.h"

namespace podium::serving {
namespace {

/// Refuses every `Put` from some point on.
class FailingStore : public Store {
 public:
  Result<std::vector<Record>> Get(const std::string& space,
                                  std::span<const std::string_view> keys) override {
    return store_->Get(space, keys);
  }
  Result<std::vector<Record>> GetLeased(const std::string& space, const Lease& lease,
                                        std::span<const std::string_view> keys) override {
    return store_->GetLeased(space, lease, keys);
  }
  Result<void> Acquire(const std::string& space, const Lease& lease) override {
    return store_->Acquire(space, lease);
  }
  Result<void> Put(const std::string& space, const Lease& lease,
                   std::vector<Change> changes) override {
    if (puts_left-- <= 0) return Fail(Code::kIo, "down");
    return store_->Put(space, lease, std::move(changes));
  }
  Result<std::vector<std::string>> Keys(const std::string& space) override {
    return store_->Keys(space);
  }
  Result<std::vector<std::string>> Spaces() override { return store_->Spaces(); }
  Result<void> Drop(const std::string& space) override { return store_->Drop(space); }

  int puts_left = INT32_MAX;

 private:
  std::unique_ptr<Store> store_ = MakeMemoryStore();
};

TEST(Mirror, IsNotReadUntilItHasBeenFilled) {
  for (int step = 0; step < 8; ++step) {
    FailingStore store;
    store.puts_left = step;
    const bool is_done = SyncTo(store, 0).has_value();
    EXPECT_EQ(GetIfFilled(store, "s", {}).has_value(), is_done) << step;
  }
}

TEST(Mirror, MendsASyncThatStoppedAtAnyStep) {
  for (int step = 0; step < 8; ++step) {
    SCOPED_TRACE(step);
    FailingStore store;
    ASSERT_TRUE(SyncTo(store, 0));
    store.puts_left = step;
    EXPECT_EQ(SyncTo(store, 1).has_value(), step >= 6);
    store.puts_left = INT32_MAX;
    ASSERT_TRUE(SyncTo(store, 2));

    EXPECT_EQ(ContentsOf(store), Version(2));
  }
}

}  // namespace
}  // namespace podium::serving
