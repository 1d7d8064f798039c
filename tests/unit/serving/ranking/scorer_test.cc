#include <gtest/gtest.h>

#include "io/sql/value_text.h"
#include "scores.h"
#include "stages/step/user_sql.h"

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

TEST_F(ScorerTest, SelectsFromEverySideWhatDuckDbDoes) {
  inputs_.push_back(features::SideOf("session", members_));
  inputs_.push_back(features::SideOf("context", {members_.begin() + 1, members_.end()}));
  inputs_.push_back({"model", {Kind::kDouble}});
  const auto texts = [](const Selector& selector, const Scope& scope, std::span<Entity> items) {
    std::string json;
    for (const Value& value : Must(selector.Compute(scope, items)))
      sql::AppendJson(json += ' ', value, selector.type());
    return json;
  };
  for (const std::string sql :
       {"item.id", "coalesce(item.id, 0)", "session.tags", "context.tag::VARCHAR", "context.x::INT",
        "context.tag = item.tag", "item.tag IN context.tags", "item.tag NOT IN context.tags",
        "coalesce(context.v, session.v)", "context.counts[item.tag]", "model * session.n",
        "CASE WHEN context.flag THEN 1.5 ELSE 2 END", "item.flag::INT",
        "if(item.x > 0, 'a', user.tag)", "coalesce(item.flag, true)", "context.flag IS NOT TRUE",
        "(context.tag = item.tag) IS FALSE", "context.x IS DISTINCT FROM item.x"}) {
    SCOPED_TRACE(sql);
    const Type type = Must(step::BindExpression(*sandbox_.engine, {sql}, inputs_));
    const auto ours = MakeSqlSelector(sandbox_, sql, type, inputs_);
    const auto theirs = MakeSqlSelector(sandbox_, "[" + sql + "][1]", type, inputs_);
    ASSERT_TRUE(ours->traits().is_quick);
    ASSERT_FALSE(theirs->traits().is_quick);
    for (int round = 0; round < 12; ++round) {
      const Value context = round == 0 ? Value() : Nested(MakeEntity().row->values);
      const Scope scope{MakeEntity(), {MakeEntity()}, context};
      std::vector<Entity> items(12);
      for (Entity& item : items) item = MakeEntity();
      items[0].model = 0.25;
      EXPECT_EQ(texts(*ours, scope, items), texts(*theirs, scope, items));
    }
  }
}

TEST_F(ScorerTest, KnowsWhetherItReadsTheUser) {
  EXPECT_TRUE(MakeSqlScorer(sandbox_, "len(user['tag'])", inputs_)->traits().reads_scope);
  EXPECT_FALSE(
      MakeSqlScorer(sandbox_, "len('user.tag' || item.tag)", inputs_)->traits().reads_scope);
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
