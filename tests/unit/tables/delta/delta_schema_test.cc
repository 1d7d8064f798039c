#include <gtest/gtest.h>

#include "support/expect.h"
#include "tables/delta/schema.h"

namespace podium::formats::delta {
namespace {

TEST(DeltaSchema, MustBeAStruct) {
  const Error error =
      testing::MustFail(ReadSchema({.schema = R"({"type":"array","elementType":"long"})"}));
  EXPECT_EQ(error.message, "its schema is not a struct");
}

}  // namespace
}  // namespace podium::formats::delta
