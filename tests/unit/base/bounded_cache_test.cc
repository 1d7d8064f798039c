#include "base/bounded_cache.h"

#include <gtest/gtest.h>

namespace podium {
namespace {

TEST(BoundedCache, DropsWhatWasUsedLongestAgo) {
  BoundedCache<int> cache(25'000);
  cache.Add("a", std::make_shared<int>(1), 10'000);
  cache.Add("b", std::make_shared<int>(2), 10'000);
  EXPECT_EQ(*cache.Find("a"), 1);
  cache.Add("c", std::make_shared<int>(3), 10'000);
  EXPECT_EQ(cache.Find("b"), nullptr);
  EXPECT_EQ(*cache.Find("a"), 1);

  Cache::ClearAll();
  EXPECT_EQ(cache.Find("a"), nullptr);
  cache.Add("d", std::make_shared<int>(4), 20'000);
  EXPECT_EQ(*cache.Find("d"), 4);
  cache.Add("too large", std::make_shared<int>(5), 30'000);
  EXPECT_EQ(cache.Find("too large"), nullptr);
}

}  // namespace
}  // namespace podium
