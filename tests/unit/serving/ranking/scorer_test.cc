#include <gtest/gtest.h>

#include "scores.h"

namespace podium::serving {
namespace {

using testing::Must;

class ScorerTest : public ScoreWorld, public ::testing::Test {};

TEST_F(ScorerTest, GivesWhatDuckDbGives) {
  Grammar grammar(1);
  for (int round = 0; round < 400; ++round) {
    const std::string sql = grammar.Make(round % 4 == 0 ? 'b' : 'n', 3);
    SCOPED_TRACE(sql);
    Scorer ours(sandbox_, sql, inputs_);
    Scorer theirs(sandbox_, sql, inputs_, Scorer::Method::kDuckDb);
    ASSERT_FALSE(ours.UsesDuckDb());
    const Subject user = MakeSubject();
    std::vector<Subject> items(24);
    for (Subject& item : items) item = MakeSubject();
    EXPECT_EQ(Must(ours.Compute(user, items)), Must(theirs.Compute(user, items)));
  }
}

TEST_F(ScorerTest, LeavesTheRestToDuckDb) {
  for (const char* sql :
       {"item.n % 2", "item.tag = 1", "item.x::INT", "item.id = 1152921504606846977",
        "list_sum(list_transform(item.v, x -> x))", "item.tag.length()", "item.v[1]",
        "nullif(item.x)", "list_contains(item.tags)", "list_dot_product(item.v)"}) {
    EXPECT_TRUE(Scorer(sandbox_, sql, inputs_).UsesDuckDb()) << sql;
  }
}

TEST_F(ScorerTest, DuckDbTakesMoreItemsThanOneVectorHolds) {
  std::vector<Subject> items(5000, MakeSubject());
  for (size_t i = 0; i < items.size(); ++i) items[i].id = Value::OfInteger(i, {Kind::kBigInt});
  const auto scores =
      Must(Scorer(sandbox_, "item.id % 4999", inputs_).Compute(MakeSubject(), items));
  for (size_t i = 0; i < items.size(); ++i) ASSERT_EQ(scores[i], i % 4999);
}

}  // namespace
}  // namespace podium::serving
