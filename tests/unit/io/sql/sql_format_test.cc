#include "io/sql/sql_format.h"

#include <gtest/gtest.h>

#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

TEST(SqlFormat, NamesEachArgumentByItsLastWord) {
  const struct {
    std::string key = "id";
    int64_t limit_ = -5;
  } spec;
  const std::vector<std::string> columns = {"a", "b"};
  EXPECT_EQ(PODIUM_SQL("{limit} {key} {columns} {key}", QuoteName(spec.key), spec.limit_,
                       QuoteNames(columns, "t, (\"x.")),
            R"(-5 "id" t, ("x."a", t, ("x."b" "id")");
}

TEST(SqlFormat, BracesInAnArgumentStayAsTheyAre) {
  const std::string typed = "{other} {{";
  const bool other = true;
  EXPECT_EQ(PODIUM_SQL("{{'a': {typed}, 'b': {other}}}", QuoteText(typed), other),
            "{'a': '{other} {{', 'b': true}");
}

TEST(SqlFormat, ARelationIsEnclosedOnce) {
  const Relation table = Relation::Named("t");
  const Relation some = PODIUM_RELATION("FROM {table} LIMIT 1", table);
  EXPECT_EQ(some.SelectAll(), "FROM (FROM t LIMIT 1)");
}

}  // namespace
}  // namespace podium::sql
