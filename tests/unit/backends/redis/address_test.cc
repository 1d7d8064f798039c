#include "backends/redis/address.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/expect.h"

namespace podium::redis {
namespace {

using testing::Must;

TEST(RedisUrl, IsRead) {
  const Address address =
      Must(ParseAddress("rediss://me:p%40ss/w@[::1]:7000/3?prefix=shop&timeout_ms=20"));
  EXPECT_TRUE(address.uses_tls);
  EXPECT_EQ(
      std::tie(address.user, address.password, address.host, address.database, address.prefix),
      std::tuple("me", "p@ss/w", "::1", "3", "shop"));
  EXPECT_EQ(address.port, 7000);
  EXPECT_EQ(address.read_timeout, 20'000);
  EXPECT_EQ(Must(ParseAddress("redis://cache")).Name(), "cache:6379");
}

TEST(RedisUrl, IsNotRepeatedInErrors) {
  for (const char* url :
       {"redis://:secret@", "redis://:secret@h:x", "redis://:secret@h/db", "redis://h?secret=1"}) {
    const Result<Address> address = ParseAddress(url);
    ASSERT_FALSE(address) << url;
    EXPECT_THAT(address.error().message + address.error().hint,
                Not(::testing::HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace podium::redis
