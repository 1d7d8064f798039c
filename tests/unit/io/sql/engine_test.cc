#include "io/sql/engine.h"

#include <gmock/gmock.h>

#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/clock.h"
#include "io/sql/sql_text.h"
#include "support/expect.h"

namespace podium::sql {
namespace {

using ::testing::ElementsAre;
using testing::Must;

class EngineTest : public ::testing::Test {
 protected:
  std::string Value(const std::string& sql) {
    return Must(engine_->Texts(sql))[0][0].value_or("NULL");
  }

  std::vector<std::string> TablesIn(std::string_view sql) {
    std::vector<std::string> names;
    const SqlFacts facts = AnalyzeQuery(*engine_, sql).value();
    names.reserve(facts.tables.size());
    for (const Mention& table : facts.tables) names.push_back(table.qualifier + "." + table.name);
    return names;
  }

  std::unique_ptr<Engine> engine_ = Must(Engine::Open());
};

TEST_F(EngineTest, QuotedTextAndNamesComeBackUnchanged) {
  using namespace std::string_literals;
  for (const std::string& text : {"it's"s, R"(\'; --")"s, "a\0b"s, "$$ é {}"s}) {
    EXPECT_EQ(Value("SELECT " + QuoteText(text)), text);
  }
  EXPECT_EQ(Must(engine_->Describe("SELECT 1 AS " + QuoteName(R"(a"; --)")))[0].name, R"(a"; --)");
}

TEST_F(EngineTest, EncloseDropsOnlyTheSemicolonThatEndsTheQuery) {
  for (const char* sql :
       {"SELECT ';';", "SELECT ';'; -- it's done;", "SELECT /* ' /* ; */ */ ';' ;",
        "SELECT $a$;$a$;", R"(SELECT E'\';'[2];)", R"(SELECT ';' AS "';";)"}) {
    EXPECT_EQ(Value("FROM " + Enclose(sql)), ";") << sql;
  }
}

TEST_F(EngineTest, AQuerysTablesLeaveOutItsOwnNamesWhereTheyAreInScope) {
  EXPECT_THAT(TablesIn("WITH a AS (FROM s.x), b AS (FROM a) FROM b WHERE 1 IN (FROM s.a)"),
              ElementsAre("s.x", "s.a"));
  EXPECT_THAT(TablesIn("FROM (WITH a AS (SELECT 1) FROM a), a"), ElementsAre(".a"));
  EXPECT_THAT(TablesIn("WITH RECURSIVE r AS (FROM s.x UNION ALL FROM r) FROM r"),
              ElementsAre("s.x"));
}

TEST_F(EngineTest, AnExpressionCannotLeaveItsParentheses) {
  EXPECT_TRUE(AnalyzeExpression(*engine_, "a > 0 -- fine"));
  for (const char* sql :
       {"a) OR (b", "a FROM t", "a, b", "a; DROP TABLE t", "a UNION SELECT b", ""}) {
    EXPECT_FALSE(AnalyzeExpression(*engine_, sql)) << sql;
  }
}

TEST_F(EngineTest, EverySpellingOfTheClockIsFoundAndGivesTheRunsTime) {
  Must(SetClock(*engine_, ParseIsoInstant("2020-02-29T23:30:00Z").value()));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"now()", "2020-02-29 23:30:00+00"},
      {"current_timestamp", "2020-02-29 23:30:00+00"},
      {"localtimestamp", "2020-02-29 23:30:00"},
      {"CURRENT_DATE", "2020-02-29"},
      {"today()", "2020-02-29"},
      {"current_time", "23:30:00+00"},
      {"localtime", "23:30:00"},
      {"ago(INTERVAL 1 DAY)", "2020-02-28 23:30:00+00"},
      {"age(TIMESTAMP '2020-02-01')", "28 days"}};
  for (const auto& [sql, expected] : cases) {
    EXPECT_EQ(Value("SELECT (" + sql + ")::VARCHAR"), expected) << sql;
    EXPECT_EQ(AnalyzeExpression(*engine_, sql)->clock_reads.size(), 1) << sql;
  }
}

TEST_F(EngineTest, ATryThatReadsALambdasParameterIsRefused) {
  const auto passes = [&](const char* sql) { return AnalyzeExpression(*engine_, sql).has_value(); };
  EXPECT_FALSE(passes("list_transform(l, lambda x: TRY(x + 1))"));
  EXPECT_FALSE(passes("list_reduce(l, (a, B) -> TRY(b.n))"));
  EXPECT_FALSE(passes("[TRY(ln(x)) FOR x IN l]"));
  EXPECT_TRUE(passes("list_transform(l, lambda x: x + TRY(ln(y)))"));
  EXPECT_TRUE(passes("TRY(list_transform(l, lambda x: ln(x)))"));
}

TEST_F(EngineTest, ValuesReadAsText) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"-0.05::DECIMAL(4,2)", "-0.05"},
      {"'-99999999999999999999999999999999999.999'::DECIMAL(38,3)",
       "-99999999999999999999999999999999999.999"},
      {"0.1::FLOAT", "0.1"},
      {"100000::DOUBLE", "100000.0"},
      {"18446744073709551615::UBIGINT", "18446744073709551615"},
      {"'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"},
      {"TIMESTAMPTZ '1969-12-31 23:59:59.000001Z'", "1969-12-31T23:59:59.000001Z"},
      {"{a: [1, NULL], m: MAP {2: 'inf'::DOUBLE}}", R"({"a":[1,null],"m":{"2":"Infinity"}})"}};
  for (const auto& [sql, expected] : cases) EXPECT_EQ(Value("SELECT " + sql), expected);
}

}  // namespace
}  // namespace podium::sql
