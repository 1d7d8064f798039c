#include "inputs/streams/cursor.h"

#include <gtest/gtest.h>

namespace podium::streams {
namespace {

TEST(Cursor, OrdersNumbersOfAnySize) {
  const std::string stem = "4959033827149025660855969253836157109592157598913658889";
  EXPECT_LT(Cursor(), Cursor::AtOffset(0));
  EXPECT_LT(Cursor::AtOffset(9), Cursor::AtOffset(10));
  EXPECT_LT(Cursor::AtOffset(INT64_MAX), Cursor(stem));

  const Positions positions = {{"shard", Cursor(stem + "5")}};
  EXPECT_TRUE(HasPassed(positions, "shard", Cursor(stem + "5")));
  EXPECT_FALSE(HasPassed(positions, "shard", Cursor(stem + "6")));
  EXPECT_FALSE(HasPassed(positions, "other", Cursor(stem)));
}

}  // namespace
}  // namespace podium::streams
