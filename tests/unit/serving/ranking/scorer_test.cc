#include <gtest/gtest.h>

#include "scores.h"

namespace podium::serving {
namespace {

using testing::Must;

bool UsesDuckDb(const Scorer& scorer) { return !scorer.traits().is_quick; }

class ScorerTest : public ScoreWorld, public ::testing::Test {};

TEST_F(ScorerTest, GivesWhatDuckDbGives) {
  Grammar grammar(1);
  for (int round = 0; round < 400; ++round) {
    const std::string sql = grammar.Make(round % 4 == 0 ? 'b' : 'n', 3);
    SCOPED_TRACE(sql);
    const auto ours = MakeSqlScorer(sandbox_, sql, inputs_);
    // Only DuckDB makes lists.
    const auto theirs = MakeSqlScorer(sandbox_, "[" + sql + "][1]", inputs_);
    ASSERT_FALSE(UsesDuckDb(*ours));
    ASSERT_TRUE(UsesDuckDb(*theirs));
    const Scope user{MakeEntity()};
    std::vector<Entity> items(24);
    for (Entity& item : items) item = MakeEntity();
    EXPECT_EQ(Must(ours->Compute(user, items)), Must(theirs->Compute(user, items)));
  }
}

TEST_F(ScorerTest, LeavesTheRestToDuckDb) {
  for (const char* sql :
       {"item.n % 2", "item.tag = 1", "item.x::INT", "item.id = 1152921504606846977",
        "list_sum(list_transform(item.v, x -> x))", "item.tag.length()", "item.v[1]",
        "nullif(item.x)", "list_contains(item.tags)", "list_dot_product(item.v)"}) {
    EXPECT_TRUE(UsesDuckDb(*MakeSqlScorer(sandbox_, sql, inputs_))) << sql;
  }
}

TEST_F(ScorerTest, DuckDbTakesMoreItemsThanOneVectorHolds) {
  std::vector<Entity> items(5000, MakeEntity());
  for (size_t i = 0; i < items.size(); ++i) items[i].id = Value::OfInteger(i, {Kind::kBigInt});
  const auto scores =
      Must(MakeSqlScorer(sandbox_, "item.id % 4999", inputs_)->Compute({MakeEntity()}, items));
  for (size_t i = 0; i < items.size(); ++i) ASSERT_EQ(scores[i], i % 4999);
}

}  // namespace
}  // namespace podium::serving
