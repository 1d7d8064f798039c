#include "stages/step/spans.h"

#include <gtest/gtest.h>

#include "io/sql/sql_format.h"

namespace podium::step {
namespace {

TEST(Spans, BothJoinsGiveTheVersionThatHeld) {
  const auto engine = sql::Engine::Open().value();
  // The key is deleted at 30, and comes back at 40.
  const sql::Relation history = sql::Relation::Query(R"(
      SELECT 1 AS id, colour, make_timestamp(opens::BIGINT) AS effective_from,
        make_timestamp(closes::BIGINT) AS effective_to
      FROM (VALUES ('a', 10, 20), ('b', 20, 30), ('c', 40, NULL)) AS version(colour, opens, closes))");
  Spans spans = Spans::OfTable(history, {"id"}, {"colour"}, true);
  for (const bool uses_asof_join : {false, true}) {
    spans.uses_asof_join = uses_asof_join;
    const std::string value = spans.Value("_value0", "moment");
    const std::string join = spans.LeftJoin({"item"}, "moment");
    const std::string query = PODIUM_SQL(R"(
        SELECT string_agg(coalesce({value}, '-'), '' ORDER BY item, moment)
        FROM (VALUES (1, 0), (1, 19), (1, 20), (1, 30), (1, 40), (2, 15)) AS asked(item, moment)
        {join})",
                                         value, join);
    EXPECT_EQ(engine->Texts(query).value()[0][0], "aab-c-") << uses_asof_join;
  }
}

}  // namespace
}  // namespace podium::step
