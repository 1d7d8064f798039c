#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/text.h"
#include "io/sql/clock.h"
#include "operations/query/sources.h"
#include "support/expect.h"
#include "support/temp_folder.h"

// The expected answers come from one of DuckDB's own tables that is given the same rows.
namespace podium::query {
namespace {

using testing::Must;
using Kind = sql::Kind;
using Unit = iceberg::Transform::Kind;
using Texts = std::vector<std::string>;
using Terms = std::vector<iceberg::PartitionTerm>;

struct TestColumn {
  sql::Column column;
  Texts values;     ///< As SQL, in order, and close to the edges of partitions and bounds.
  Texts constants;  ///< More to compare it with, of other types.
  Texts functions;  ///< Of `#`.
};

std::vector<TestColumn> Columns() {
  const Texts of_time = {"#::DATE", "#::TIMESTAMP", "date_trunc('month', #)", "# + INTERVAL 1 DAY"};
  return {
      {{"n", {Kind::kInteger}},
       {"-2147483647", "-11", "-10", "-1", "0", "1", "9", "10", "11", "2147483647"},
       {"0.5", "-10.0", "9.99", "1e1", "3000000000", "'9'"},
       {"#::BIGINT", "#::BIGINT + 1", "-#", "#::DOUBLE", "#::DECIMAL(18, 3)",
        "TRY_CAST(# AS TINYINT)"}},
      {{"s", {Kind::kVarchar}},
       {"''", "'A'", "'a'", "'a' || chr(0) || 'b'", "'ab'", "'abcdefghijklmnop'",
        "'abcdefghijklmnopq'", "'abcdefghijklmnopz'", "repeat('b', 300)", "repeat('b', 300) || 'c'",
        "'é'", "repeat('日本', 90)", "repeat(chr(1114111), 17)"},
       {"'abcdefghijklmnoq'", "'B'", "'ÿ'"},
       {"lower(#)", "# COLLATE NOCASE", "#[1:2]"}},
      {{"x", {Kind::kDouble}},
       {"'-inf'::DOUBLE", "-1.5", "'-0.0'::DOUBLE", "0", "0.1", "1e300", "'inf'::DOUBLE",
        "'nan'::DOUBLE"},
       {"1", "0.1::FLOAT"},
       {"abs(#)"}},
      {{"f", {Kind::kFloat}},
       {"-1", "0.1::FLOAT", "0.3::FLOAT", "16777216", "'nan'::FLOAT"},
       {"0.1", "0.1::DOUBLE", "0.3::DOUBLE", "16777217"},
       {"#::DOUBLE"}},
      {{"d", {Kind::kDecimal, 10, 2}},
       {"-0.51", "-0.50", "-0.01", "0.00", "0.49", "0.50", "1.00", "99999999.99"},
       {"0.495", "-0.505", "1", "0.5::DOUBLE", "123456789012345678901.5"},
       {"#::DECIMAL(12, 1)", "#::INTEGER"}},
      {{"day", {Kind::kDate}},
       {"DATE '0044-03-15 (BC)'", "DATE '1969-12-31'", "DATE '1970-01-01'", "DATE '2025-12-31'",
        "DATE '2026-01-01'", "DATE '2026-02-28'", "DATE '2026-03-01'", "DATE 'infinity'"},
       {"TIMESTAMP '2026-01-01 00:00:01'", "current_date"},
       {"date_trunc('year', #)", "# + 1"}},
      {{"t", {Kind::kTimestampTz}},
       {"TIMESTAMPTZ '-infinity'", "TIMESTAMPTZ '1969-12-31 23:59:59.999999Z'",
        "TIMESTAMPTZ '2025-12-31 23:59:59.999999Z'", "TIMESTAMPTZ '2026-01-01 00:00:00Z'",
        "TIMESTAMPTZ '2026-01-01 00:59:59.999999Z'", "TIMESTAMPTZ '2026-01-01 01:00:00Z'",
        "TIMESTAMPTZ '2026-02-01 01:00:00+02'", "TIMESTAMPTZ '2026-02-01 00:00:00Z'",
        "TIMESTAMPTZ '12000-01-01 00:00:00Z'"},
       {"DATE '2026-01-01'", "DATE '2025-12-31'", "DATE '2026-01-31'", "now() - INTERVAL 1 HOUR"},
       of_time},
      {{"b", {Kind::kBoolean}}, {"false", "true"}, {"true"}, {"(NOT #)"}},
  };
}

/// The table `t.a` in a lake, and its rows again in `plain.a`.
class TwinTables {
 public:
  TwinTables() {
    for (const TestColumn& each : Columns()) layout.columns.push_back(each.column);
    Must(sql::SetClock(*engine_, *ParseIsoInstant("2026-01-01T01:00:00Z")));
    Must(engine_->Execute("CREATE SCHEMA plain; CREATE TABLE plain.a AS FROM " +
                          sql::EmptyRelation(layout.columns).text()));
  }

  void Commit(const std::string& rows, const std::string& deleted = "false") {
    const auto writer = Must(lake_->Begin({"t", "a"}, layout, lake::WriteMode::kAmend));
    Must(engine_->Execute(Format(
        "DELETE FROM plain.a WHERE {}; CREATE OR REPLACE TABLE batch AS FROM plain.a LIMIT 0; "
        "INSERT INTO batch BY NAME {}; INSERT INTO plain.a FROM batch",
        deleted, rows)));
    Must(writer->Append("FROM batch"));
    if (writer->base() != nullptr) {
      Must(writer->Delete(Format("SELECT _position FROM {} WHERE {}",
                                 Must(writer->base()->Scan(lake::Positions::kInclude)).text(),
                                 deleted)));
    }
    Must(lake_->Commit({writer.get()}));
  }

  void WidenN() {
    layout.columns[0].type.kind = Kind::kBigInt;
    Must(engine_->Execute("ALTER TABLE plain.a ALTER n TYPE BIGINT"));
  }

  /// Expects the plain table's answer.
  ScanStats Ask(const std::string& sql) {
    Sources sources(project_, *lake_, {});
    Must(sources.Add({"t", "a"}));
    ScanStats stats = Must(sources.Open(sql, {}));
    EXPECT_EQ(Must(engine_->Texts(sql)), Must(engine_->Texts(ReplaceAll(sql, "t.a", "plain.a"))))
        << sql;
    return stats;
  }

  int64_t FilesFor(const std::string& condition) {
    return Ask("SELECT count(*) FROM t.a WHERE " + condition).Scanned().files;
  }

  lake::Layout layout;

 private:
  testing::TempFolder folder_;
  project::Project project_;
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<lake::Lake> lake_ =
      Must(lake::Lake::OpenForWriting(lake::Address::Local(folder_.path() + "/lake"), *engine_));
};

class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  template <typename T>
  T Pick(const std::vector<T>& items) {
    return items[Below(items.size())];
  }

  Terms Partitioning() {
    return Pick<Terms>({{},
                        {{"t", {Unit::kHour}}},
                        {{"t", {Unit::kDay}}, {"s", {Unit::kBucket, 3}}},
                        {{"t", {Unit::kMonth}}, {"b", {}}},
                        {{"t", {Unit::kYear}}, {"n", {Unit::kBucket, 4}}},
                        {{"day", {Unit::kMonth}}, {"s", {Unit::kTruncate, 2}}},
                        {{"day", {Unit::kBucket, 2}}, {"d", {Unit::kTruncate, 50}}},
                        {{"n", {Unit::kTruncate, 10}}, {"d", {Unit::kBucket, 5}}},
                        {{"x", {}}},
                        {{"s", {}}, {"f", {}}}});
  }

  /// Each column takes a few neighbouring values, so that bounds are narrow.
  std::string Rows(int count) {
    Texts columns;
    for (const TestColumn& each : columns_) {
      const size_t first = Below(each.values.size());
      const size_t spread = 1 + Below(3);
      const size_t null_in_four = Pick<size_t>({0, 0, 0, 1, 1, 4});
      Texts cells;
      for (int row = 0; row < count; ++row) {
        const size_t index = std::min(first + Below(spread), each.values.size() - 1);
        cells.push_back(Format("({})::{}", Below(4) < null_in_four ? "NULL" : each.values[index],
                               each.column.type.ToSql()));
      }
      columns.push_back(Format("unnest([{}]) AS {}", Join(cells, ", "), each.column.name));
    }
    return "SELECT " + Join(columns, ", ");
  }

  std::string Predicate(int depth = 2) {
    if (depth == 0 || Below(3) == 0) return Leaf();
    const std::string left = Predicate(depth - 1);
    const std::string right = Predicate(depth - 1);
    const std::string joiner = Pick<std::string>({"AND", "AND", "OR"});
    return Format("{}({} {} {})", Below(5) == 0 ? "NOT " : "", left, joiner, right);
  }

  std::string Query() {
    std::string sql = Pick<std::string>({
        "SELECT count(*), sum(n) FROM t.a WHERE $1",
        "SELECT count(*), count(s), sum(d) FROM t.a WHERE $1",
        "SELECT count(*) FROM (SELECT b, t, day, d, f, x, s, n FROM t.a WHERE $1) WHERE $2",
        "SELECT (SELECT count(*) FROM t.a WHERE $1), (SELECT count(*) FROM t.a WHERE $2)",
        "SELECT count(*) FILTER ($1), count(*) FROM t.a WHERE $2",
        "WITH w AS (FROM t.a) SELECT count(*) FROM (FROM w WHERE $1 UNION ALL FROM w WHERE $2)",
        ("SELECT count(*), count(r.m) FROM t.a LEFT JOIN (SELECT n AS m FROM t.a WHERE $1) r ON n "
         "= "
         "m WHERE $2"),
        "SELECT count(*) FROM t.a WHERE $1 AND n NOT IN (SELECT n FROM t.a WHERE n > 0 AND $2)",
        "SELECT sum(c) FROM (SELECT *, count(*) OVER (PARTITION BY b) AS c FROM t.a) WHERE $1",
    });
    for (const char* slot : {"$1", "$2"}) sql = ReplaceAll(sql, slot, Predicate());
    return sql;
  }

 private:
  std::string Leaf() {
    const TestColumn each = Pick(columns_);
    const auto constant = [&] {
      return Below(30) == 0 ? "NULL" : Pick(Below(4) == 0 ? each.constants : each.values);
    };
    const std::string subject =
        ReplaceAll(Below(4) == 0 ? Pick(each.functions) : "#", "#", each.column.name);
    std::string leaf = Pick<std::string>(
        {"# = ?1", "# = ?1", "# <> ?1", "# < ?1", "# <= ?1", "# > ?1", "# >= ?1", "?1 > #",
         "# IS NULL", "# IS NOT NULL", "# BETWEEN ?1 AND ?2", "# NOT BETWEEN ?1 AND ?2",
         "# IN (?1, ?2)", "# NOT IN (?1, ?2)", "# IN (?1, ?2, ?3, ?1, ?2, ?3, ?1)", "# IN [?1, ?2]",
         "# IS DISTINCT FROM ?1", "# IS NOT DISTINCT FROM ?1", "other"});
    if (leaf == "other") {
      return Pick<std::string>({"b", "(NOT b)", "s LIKE 'ab%'", "s NOT LIKE 'a%'",
                                "starts_with(s, '')", "s LIKE '日本日%'",
                                "s LIKE 'abcdefghijklmnopz%'", "year(t) = 2026", "year(day) < 2026",
                                "year(t) IS NULL", "n < d", "contains('xab', s)"});
    }
    // A list's items are not cast to the column's type.
    const std::string cast = leaf.contains('[') ? "::" + each.column.type.ToSql() : "";
    for (const char* slot : {"?1", "?2", "?3"}) {
      leaf = ReplaceAll(leaf, slot,
                        Format("({}){}", cast.empty() ? constant() : Pick(each.values), cast));
    }
    return Format("({})", ReplaceAll(leaf, "#", Format("({})", subject)));
  }

  std::mt19937 random_;
  std::vector<TestColumn> columns_ = Columns();
};

TEST(Pruning, NeverChangesAnAnswer) {
  const char* wanted = std::getenv("PODIUM_SEEDS");
  const int64_t seeds = wanted != nullptr ? std::strtol(wanted, nullptr, 10) : 4;
  Volume scanned;
  Volume total;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    Generator generate(seed);
    TwinTables tables;
    tables.layout.format_version = 2 + (seed % 2);
    for (int commit = 0; commit < 8; ++commit) {
      if (commit == 5 && seed % 3 == 0) tables.WidenN();
      tables.layout.partition = generate.Partitioning();
      tables.Commit(generate.Rows(4), commit == 6 ? "b" : "false");
    }
    for (int query = 0; query < 60; ++query) {
      const ScanStats stats = tables.Ask(generate.Query());
      scanned.files += stats.Scanned().files;
      total.files += stats.Total().files;
    }
  }
  EXPECT_LT(scanned.files, total.files * 9 / 10);
}

TEST(Pruning, ReadsOnlyTheDaysThatATimeFilterNeeds) {
  TwinTables tables;
  tables.layout.partition = Terms{{"t", {Unit::kDay}}};
  tables.Commit(
      "SELECT TIMESTAMPTZ '2025-12-27' + INTERVAL (range) HOUR AS t, range AS n, range / 10 AS d, "
      "range AS x, printf('k%03d', range) AS s FROM range(240)");
  const std::vector<std::pair<std::string, int64_t>> cases = {
      {"true", 10},
      {"t >= '2026-01-02' AND t < '2026-01-04'", 2},
      {"t BETWEEN '2026-01-02' AND '2026-01-04'", 3},
      {"t::DATE = '2026-01-02'", 1},
      {"t::DATE IN ('2025-12-27', '2026-01-05')", 2},
      {"date_trunc('day', t) > '2026-01-03'", 2},
      {"year(t) = 2025", 5},
      {"t BETWEEN now() - INTERVAL 1 DAY AND now()", 2},
      {"t::DATE = current_date", 1},
      {"t < '2025-12-28' OR n > 230", 2},
      {"NOT (n < 48 OR n >= 72)", 1},
      {"d > 21.595", 1},
      {"x < 24", 1},
      {"x <> 'nan' AND s LIKE 'k00%'", 1},
      {"t IS NULL", 0},
      {"b IS NOT NULL", 0},
      {"t < '2025-12-28' OR n % 2 = 0", 10},
  };
  for (const auto& [condition, files] : cases)
    EXPECT_EQ(tables.FilesFor(condition), files) << condition;
  EXPECT_EQ(
      tables.Ask("SELECT count(*) FROM t.a l, t.a r WHERE l.n = 1 AND r.n = 200").Scanned().files,
      2);
}

TEST(Pruning, ReadsOnlyTheBucketsOfAListUnderEachSpec) {
  TwinTables tables;
  for (const int buckets : {4, 16}) {
    tables.layout.partition = Terms{{"s", {Unit::kBucket, buckets}}};
    tables.Commit("SELECT 'u' || range AS s FROM range(1000)");
  }
  EXPECT_EQ(tables.FilesFor("s >= 'u'"), 20);
  EXPECT_EQ(tables.FilesFor("s = 'u500'"), 2);
  EXPECT_LE(tables.FilesFor("s IN ['u500', 'u600']"), 4);
  EXPECT_LE(tables.FilesFor("s IN ('u500', 'u510', 'u520', 'u530', 'u540', 'u550', 'u560')"), 11);
}

}  // namespace
}  // namespace podium::query
