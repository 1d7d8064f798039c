#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/redis/redis_address.h"
#include "serving/store/layout.h"
#include "serving/store/mirror.h"
#include "support/expect.h"

namespace podium::serving {
namespace {

using testing::Must;
using Contents = std::map<std::string, std::string>;

TEST(RedisUrl, IsRead) {
  const RedisAddress address =
      Must(ParseRedisUrl("rediss://me:p%40ss/w@[::1]:7000/3?prefix=shop&timeout_ms=20"));
  EXPECT_TRUE(address.uses_tls);
  EXPECT_EQ(
      std::tie(address.user, address.password, address.host, address.database, address.prefix),
      std::tuple("me", "p@ss/w", "::1", "3", "shop"));
  EXPECT_EQ(address.port, 7000);
  EXPECT_EQ(address.read_timeout, 20'000);
  EXPECT_EQ(Must(ParseRedisUrl("redis://cache")).Name(), "cache:6379");
}

TEST(RedisUrl, IsNotRepeatedInErrors) {
  for (const char* url :
       {"redis://:secret@", "redis://:secret@h:x", "redis://:secret@h/db", "redis://h?secret=1"}) {
    const Result<RedisAddress> address = ParseRedisUrl(url);
    ASSERT_FALSE(address) << url;
    EXPECT_THAT(address.error().message + address.error().hint,
                Not(::testing::HasSubstr("secret")));
  }
}

TEST(Store, OrdersWritersByVersion) {
  const std::unique_ptr<Store> store = MakeMemoryStore();
  EXPECT_EQ(store->Put("s", {1, "a"}, {}).error().code, Code::kNotFound);
  ASSERT_TRUE(store->Stake("s", {1, "a"}));
  ASSERT_TRUE(store->Stake("s", {2, "b"}));
  EXPECT_EQ(store->Put("s", {1, "a"}, {{"k", "old"}}).error().code, Code::kConflict);
  EXPECT_EQ(store->Stake("s", {1, "a"}).error().code, Code::kConflict);
  EXPECT_EQ(Must(store->GetOne("s", "k")), nullptr);
}

/// Refuses every `Put` from some point on.
class FailingStore : public Store {
 public:
  Result<std::vector<Record>> Get(const std::string& space,
                                  std::span<const std::string_view> keys) override {
    return store_->Get(space, keys);
  }
  Result<void> Stake(const std::string& space, const Claim& claim) override {
    return store_->Stake(space, claim);
  }
  Result<void> Put(const std::string& space, const Claim& claim,
                   std::vector<Change> changes) override {
    if (puts_left-- <= 0) return Fail(Code::kIo, "down");
    return store_->Put(space, claim, std::move(changes));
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

/// Versions 0 and 2 agree, so a delta between them is empty.
Contents Version(int number) {
  Contents contents;
  for (int key = number % 2; key < 700; ++key)
    contents[std::to_string(key)] = std::to_string(number % 2);
  return contents;
}

Result<void> SyncTo(Store& store, int number) {
  Mirror mirror(store, "s", [](std::string_view record) { return record; });
  const std::string held = PODIUM_TRY(mirror.Prepare(number));
  const Contents before = held.empty() ? Contents() : Version(std::stoi(held));
  Delta delta{.version = std::to_string(number), .is_whole = held.empty()};
  for (const auto& [key, value] : before) delta.entries[key];
  for (const auto& [key, value] : Version(number)) {
    delta.entries[key] = value;
    if (before.contains(key) && before.at(key) == value) delta.entries.erase(key);
  }
  PODIUM_TRY(mirror.Begin(std::move(delta)));
  while (PODIUM_TRY(mirror.Flush())) {
  }
  return {};
}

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

    Contents held;
    for (const std::string& key : Must(store.Keys("s"))) {
      if (!IsReserved(key)) held[key] = Layers::Of(Must(store.GetOne("s", key))).lake;
    }
    EXPECT_EQ(held, Version(2));
  }
}

}  // namespace
}  // namespace podium::serving
